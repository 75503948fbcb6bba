import io
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.images import encode
from ridgeline.logs.reading import Logs
from ridgeline_workers.service.gate import Queue

SEARCH_ONLY = {"Authorization": "Bearer search-token"}


@pytest.fixture(scope="module")
def path(gallery_path, tmp_path_factory):
    return shutil.copytree(
        gallery_path, tmp_path_factory.mktemp("served") / "gallery", ignore=shutil.ignore_patterns("logs")
    )


@pytest.fixture(scope="module")
def client(serving, path):
    with serving("serve", path, "--workers", 1, "--queue", 2, "--upload-mb", 2) as client:
        yield client


def test_a_search_gives_what_the_command_gives_and_is_logged(client, path, upload, labelled, command, eventually):
    [expected] = command("identify", path, labelled / "004_2.png", "--top", 3, "--json").lines
    by_query = client.post("/v1/identify?top=3", files=upload("004_2")).json()
    by_form = client.post("/v1/identify", data={"top": 3}, files=upload("004_2")).json()
    for found in (by_query, by_form):
        assert found.keys() == expected.keys() and (found["probe"], found["status"]) == ("004_2", "match")
        assert [(each["subject"], each["score"]) for each in found["candidates"]] == [
            (each["subject"], each["score"]) for each in expected["candidates"]
        ]
    query = "FROM searches WHERE probe = '004_2' AND best_subject = '004'"
    eventually(lambda: len(Logs(path / "logs").query(query)) == 3)
    assert 'ridgeline_search_seconds_count{status="match"}' in client.get("/metrics").text
    assert client.get("/v1/info").json()["p50_ms"] > 0


def test_verify_compares_two_uploads(client, upload):
    assert [client.post("/v1/verify", files=upload("001_1", name)).json()["match"] for name in ("001_2", "002_2")] == [
        True,
        False,
    ]


@pytest.mark.parametrize("subject", ["0007", "Zoë / x?#%2F", "<b>'; DROP--"])
def test_a_subject_is_enrolled_found_fetched_and_deleted(client, path, fingers, subject, on_disk, eventually):
    url, (first, second) = f"/v1/subjects/{quote(subject, safe='')}", map(encode, fingers[55])
    done = client.post(f"{url}/prints", data={"finger": "left index"}, files={"image": first}).json()
    assert (done["subject"], done["enrolled"]) == (subject, 1)
    assert client.post("/v1/identify", files={"image": second}).json()["candidates"][0]["subject"] == subject
    assert client.post(f"{url}/prints?finger=7", files={"image": first}).json()["already_enrolled"] == 1
    [held] = client.get(url).json()["prints"]
    assert held["finger"] == 7 and client.get(f"{url}/prints/{held['print_id']}").content == first
    picture = client.post(f"{url}/prints/{held['print_id']}/compare", files={"image": second})
    assert Image.open(io.BytesIO(picture.content)).width > 1000
    assert client.delete(url).json() == {"subject": subject, "deleted": 1}
    assert client.post("/v1/identify", files={"image": second}).json()["status"] == "no_match"
    assert [client.get(url).status_code, client.delete(url).status_code] == [404, 404]
    if subject == "0007":
        eventually(lambda: not on_disk(path, first))
        mappings = [each.memory_maps for each in client.server.descendants()]
        eventually(lambda: not any("faiss (deleted)" in each.path for read in mappings for each in read()))


def test_small_segments_merge_and_a_second_id_is_found(client, upload, eventually):
    for n in range(30, 42):
        client.post(f"/v1/subjects/again {n}/prints?on_duplicate=allow", files=upload(f"{n:03d}_2")).raise_for_status()
    eventually(lambda: client.get("/v1/info").json()["segments"] < 10)
    found = client.post("/v1/subjects/035/identify", headers=SEARCH_ONLY).json()
    assert (found["candidates"][0]["subject"], found["status"], found["searched"]["share"]) == ("again 35", "match", 1)


def test_the_search_token_may_only_search(client):
    assert client.get("/v1/info", headers=SEARCH_ONLY).json()["rights"] == ["search"]
    assert client.delete("/v1/subjects/001", headers=SEARCH_ONLY).status_code == 403


def test_bad_input_gets_a_4xx_that_names_the_cause(client, upload, labelled, fingers):
    one = upload("001_2")
    for url, options, cause in [
        ("/v1/identify", {}, "image"),
        ("/v1/identify", {"content": one[0][1][1], "headers": {"Content-Type": "image/png"}}, "multipart"),
        ("/v1/identify", {"data": {"image": str(labelled / "001_2.png")}}, "image"),
        ("/v1/identify", {"files": {"image": b"text"}}, "not an image"),
        ("/v1/identify", {"files": {"image": encode(0 * fingers[0][0])}}, "blank"),
        ("/v1/identify?fpir=2", {"files": one}, "fpir"),
        ("/v1/identify?fpir=nan", {"files": one}, "fpir"),
        ("/v1/identify?tpo=2", {"files": one}, "tpo"),
        ("/v1/identify?finger=21", {"files": one}, "palm"),
        ("/v1/identify?finger=1&finger=2", {"files": one}, "2 fingers for 1 images"),
        ("/v1/identify?top=2", {"files": one, "data": {"top": 3}}, "top"),
        ("/v1/identify", {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
        ("/v1/verify", {"files": one}, "2 items"),
        ("/v1/subjects/%20/prints", {"files": one}, "subject"),
        ("/v1/subjects/%ff/prints", {"files": one}, "subject"),
        ("/v1/subjects/new/prints", {"files": {"image": b""}}, "empty"),
        ("/v1/subjects/nobody/identify", {}, "not enrolled"),
    ]:
        answer = client.post(url, **options)
        assert answer.status_code in (400, 404, 422) and cause in answer.json()["detail"], (url, answer.text)
    assert client.post("/v1/identify", files={"image": b"text"}).json()["status"] == "unreadable"


def test_no_route_ignores_a_parameter_or_a_body(client, upload):
    print_id = client.get("/v1/subjects/001").json()["prints"][0]["print_id"]
    for route, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            url, files = (
                route.format(subject="001", print_id=print_id, encounter=1, case=1, name="x"),
                upload("001_1", "001_2"),
            )
            if "application/json" in str(operation.get("requestBody")):
                wrong = [{"params": {"x": 2}}, {"json": {"x": 2}}, {"files": files}]
            elif "requestBody" in operation:
                wrong = [{"files": files} | each for each in ({"params": {"x": 2}}, {"data": {"x": 2}})]
                wrong += [{"files": files, kind: {"dpi": [500, 1000]}} for kind in ("params", "data")]
            else:
                wrong = [{"params": {"finger": 2}}, {"files": files}, {"content": iter([b"{}"])}][: 2 + ("v1" in url)]
            assert [client.request(method, url, **each).status_code for each in wrong] == [422] * len(wrong), url
    assert len(client.get("/v1/subjects/001").json()["prints"]) == 1


def test_stalled_uploads_keep_nobody_out_and_are_dropped(client, upload):
    head = (
        "POST /v1/identify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer full-token\r\nContent-Length: 9999\r\n\r\nsome"
    )
    with ExitStack() as stack:
        address = client.base_url.host, client.base_url.port
        stalled = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in range(40)]
        for each in stalled:
            each.sendall(head.encode())
        assert client.post("/v1/identify", files=upload("001_2")).json()["status"] == "match"
        assert {each.recv(12) for each in stalled} == {b"HTTP/1.1 408"}


def test_a_queue_that_is_full_and_does_not_move_is_stuck():
    now = time.monotonic()
    assert [Queue(2, *each).is_stuck for each in ((2, now - 11), (2, now), (1, now - 11))] == [True, False, False]


def test_searches_go_on_while_a_backup_holds_up_enrolments(client, path, upload, eventually):
    with ThreadPoolExecutor(3) as threads, GalleryFolder(path).lock("merge.lock"), GalleryFolder(path).lock():
        waiting = [
            threads.submit(client.post, f"/v1/subjects/held {n}/prints?on_duplicate=allow", files=upload("049_2"))
            for n in range(3)
        ]
        eventually(lambda: "ridgeline_requests_admitted 3.0" in client.get("/metrics").text)
        assert client.post("/v1/identify", files=upload("001_2")).json()["status"] == "match"
        assert not any(each.done() for each in waiting)
    assert [each.result().json()["enrolled"] for each in waiting] == [1] * 3


def test_a_damaged_stored_image_is_the_services_fault(serving, copied, upload):
    print_id = Gallery(copied).prints("001")[0].print_id
    next(copied.rglob("images-*")).write_bytes(b"damaged")
    with serving("serve", copied, "--workers", 1) as client:
        url = f"/v1/subjects/001/prints/{print_id}"
        assert [client.get(url).status_code, client.post(f"{url}/compare", files=upload("001_2")).status_code] == [
            503
        ] * 2


def test_a_large_upload_is_refused_whether_or_not_it_says_its_length(client):
    request = client.build_request("POST", "/v1/identify", files={"image": bytes(2_100_000)})
    chunks = {"content": iter([request.read()]), "headers": {"Content-Type": request.headers["Content-Type"]}}
    assert [client.send(request).status_code, client.post("/v1/identify", **chunks).status_code] == [413, 413]


def test_a_large_upload_never_reaches_a_temporary_file(serving, copied, tmp_path, eventually):
    """Starlette would spool it past 1 MB, to a file that has no name."""
    with serving("serve", copied, "--workers", 1) as client, ThreadPoolExecutor(1) as threads:
        for each in (workers := client.server.descendants()):
            each.suspend()
        waiting = threads.submit(client.post, "/v1/identify", files={"image": bytes(5_000_000)})
        eventually(lambda: "ridgeline_requests_admitted 1.0" in client.get("/metrics").text)
        time.sleep(0.3)
        held = [
            str(path.resolve())
            for path in Path(f"/proc/{client.server.process.pid}/fd").iterdir()
            if int(path.name) > 2
        ]
        for each in workers:
            each.resume()
        assert waiting.result().status_code == 422 and not any("(deleted)" in path for path in held)


def test_a_full_queue_turns_requests_away_and_health_still_answers(client, upload, eventually):
    workers = client.server.descendants()
    for each in workers:
        each.suspend()
    with ThreadPoolExecutor(3) as threads:
        try:
            waiting = [threads.submit(client.post, "/v1/identify", files=upload("001_2")) for _ in range(3)]
            eventually(lambda: "ridgeline_requests_admitted 3.0" in client.get("/metrics").text)
            refused = client.post("/v1/identify", files=upload("001_2"))
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert client.get("/healthz").is_success
        finally:
            for each in workers:
                each.resume()
    assert [each.result().json()["status"] for each in waiting] == ["match"] * 3


def test_a_dead_decoder_or_worker_costs_at_most_its_request(client, upload, eventually):
    [decoder] = [each for each in client.server.descendants() if each.ppid() != client.server.process.pid]
    decoder.suspend()
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(client.post, "/v1/identify", files=upload("001_2"))
        eventually(lambda: "ridgeline_requests_admitted 1.0" in client.get("/metrics").text)
        with pytest.raises(TimeoutError):
            waiting.result(0.5)
        decoder.kill()
    assert waiting.result().json()["status"] == "match"
    for each in client.server.descendants():
        each.kill()
    assert client.post("/v1/identify", files=upload("001_2")).status_code in (200, 503)
    assert client.post("/v1/identify", files=upload("001_2")).json()["status"] == "match"


REAL_DATA = """
import pathlib, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and "multipart" in case.media_type:
        case.body["image"] = [pathlib.Path({image!r}).read_bytes()] * 2
        case.query.pop("finger", None)
    if "subject" in case.path_parameters:
        subject = "001" if case.method == "GET" or case.path.endswith(("prints", "identify", "compare")) else "002"
        subject = "003" if (case.method, case.path[-9:]) == ("DELETE", "{{subject}}") else subject
        case.path_parameters |= {{"subject": subject, "print_id": {print_id!r}}}
"""


def test_schemathesis_finds_no_fault(serving, copied, labelled, tmp_path):
    """First with real images and ids put in, so that it sees the successes too, and then with made-up data alone."""
    print_id = Gallery(copied).prints("001")[0].print_id
    (tmp_path / "real.py").write_text(REAL_DATA.format(image=str(labelled / "001_2.png"), print_id=print_id))
    # Made-up bytes fit the schema but are no print, so 422 is the right answer to them.
    (tmp_path / "schemathesis.toml").write_text(
        '[checks.positive_data_acceptance]\nexpected-statuses = ["2xx", 404, 409, 422]'
    )
    with serving("serve", copied, "--workers", 1) as client:
        line = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        line += ["-H", "Authorization: Bearer full-token", "--max-examples", "25", "--seed", "1", "--checks", "all"]
        line += ["--exclude-operation-id", "erase"]  # Each takes most of a second, and one would end the real data.
        positive = ["--mode", "positive", "--phases", "fuzzing", "--exclude-checks", "negative_data_rejection"]
        for more, hooks in ((positive, {"SCHEMATHESIS_HOOKS": "real"}), ([], {})):
            environment = os.environ | hooks | {"NO_PROXY": "*"}
            ran = subprocess.run(line + more, capture_output=True, text=True, cwd=tmp_path, env=environment)
            assert ran.returncode == 0, ran.stdout[-6000:] + ran.stderr
        counted = client.get("/metrics").text
    for name in ("identify", "verify", "enrol", "compare", "delete", "picture", "export", "list_subjects"):
        assert f'route="{name}",status="200"' in counted


def test_by_default_it_makes_a_token_and_an_enrolment_survives_a_kill(serving, upload, labelled, tmp_path, command):
    assert "not a gallery" in command("serve", "new").err
    with serving("serve", tmp_path / "new", "--create", "--workers", 1, environment={"RIDGELINE_TOKEN": ""}) as client:
        assert client.base_url.host == "127.0.0.1" and len(client.token) >= 32
        assert client.get("/v1/info", headers={"Authorization": "Bearer"}).status_code == 401
        assert client.post("/v1/subjects/a/prints", files=upload("001_1")).is_success
        client.server.kill()
    assert Gallery(tmp_path / "new").identify(labelled / "001_2.png").subject == "a"


def test_it_speaks_tls_and_stops_cleanly(serving, copied, tmp_path, upload, eventually):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    files = ("-keyout", key := tmp_path / "key.pem", "-out", certificate := tmp_path / "certificate.pem")
    names = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names], check=True, capture_output=True
    )
    options = ("--workers", 1, "--tls-certificate", certificate, "--tls-key", key)
    with serving("serve", copied, *options, verify=ssl.create_default_context(cafile=certificate)) as client:
        assert client.base_url.scheme == "https" and client.post("/v1/identify", files=upload("001_2")).is_success
        children = client.server.descendants()
        client.close()
        client.server.process.send_signal(signal.SIGTERM)
        assert client.server.process.wait(30) == 0 and len(children) >= 3
        eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    assert Logs(copied / "logs").query("SELECT best_subject FROM searches") == [{"best_subject": "001"}]


def test_a_damaged_gallery_or_a_busy_port_stops_it_from_starting(copied, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in command("serve", copied, "--port", taken.getsockname()[1]).err
    next(copied.rglob("whorl.faiss")).write_bytes(b"")
    ran = command("serve", copied, "--port", 0, "--workers", 1)
    assert ran.status == 2 and "whorl.faiss is missing or damaged" in ran.err
