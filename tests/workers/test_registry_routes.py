"""A registry's work, over HTTP."""

import io
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from ridgeline import Gallery
from ridgeline.inputs.images import encode
from ridgeline_schemas.registry import Right

RIGHTS = {
    "search": "identify verify verify_claim identify_subject describe",
    "enrol": "enrol",
    "view": "describe list_subjects subjects_as_csv image picture compare list_cases show_case",
    "correct": "delete delete_print change_position delete_encounter move merge",
    "decide": "decide",
    "erase": "erase erase_again",
    "export": "export",
    "audit": "read_audit verify_audit receipts",
    "admin": "backup list_tokens add_token revoke_token",
}


@pytest.fixture(scope="module")
def path(divided_copy):
    return divided_copy("secret place")


@pytest.fixture(scope="module")
def client(serving, path):
    with serving("serve", path, "--workers", 2) as client:
        yield client


def bearing(client, name, *rights):
    return {
        "Authorization": f"Bearer {client.post('/v1/tokens', json={'name': name, 'rights': rights}).json()['token']}"
    }


def test_each_right_opens_only_its_own_routes(client):
    tokens = {each: bearing(client, f"only-{each}", each) for each in Right}
    for route, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            url = route.format(subject="nobody", print_id="0", encounter="0", case=0, name="nobody")
            status = {key: client.request(method, url, headers=value).status_code for key, value in tokens.items()}
            expected = {right for right, names in RIGHTS.items() if operation["operationId"] in names.split()}
            assert {right for right in tokens if status[right] != 403} == (expected or set(Right)), url
            assert expected or url in ("/v1/info", "/metrics", "/healthz", "/readyz")
            for value in ("", "Bearer", "Bearer wrong", "Basic full-token") if "z" not in url else ():
                assert client.request(method, url, headers={"Authorization": value}).status_code == 401


def test_a_token_is_named_in_the_audit_and_revoked_while_serving(client, path, command, upload):
    [made] = command("tokens", path, "--add", "desk", "--right", "search", "--json").lines
    headers = {"Authorization": f"Bearer {made['token']}"}
    assert client.post("/v1/subjects/001/verify", files=upload("001_2"), headers=headers).json()["match"]
    assert client.get("/v1/info", headers=headers).json()["token"] == "desk"
    assert command("tokens", path, "--revoke", "desk").status == 0
    assert "revoked" in client.get("/v1/info", headers=headers).json()["detail"]
    [entry] = client.get("/v1/audit?actor=desk").json()["entries"]
    assert (entry["action"], entry["subjects"], entry["interface"]) == ("verify", ["001"], "http")
    assert client.get("/v1/audit/check").json()["intact"]
    assert (
        client.get(f"/v1/audit?limit=1&after={client.get('/v1/audit?limit=1').json()['next']}").json()["entries"][0][
            "entry"
        ]
        == 2
    )


def test_callers_without_the_right_see_no_server_path(client, path, labelled, upload, tmp_path):
    (folder := tmp_path / "secret scans").mkdir()
    (folder / "a.csv").write_text(f"path,subject,finger\n{labelled}/040_1.png,040,2\nmissing.png,040,3\n")
    Gallery(path).ingest(folder / "a.csv")
    headers = bearing(client, "clerk", "search", "enrol", "view")
    answers = [
        client.get("/v1/subjects/040", headers=headers),
        client.get("/v1/subjects", headers=headers),
        client.post("/v1/identify", files=upload("040_2"), headers=headers),
        client.post("/v1/subjects/040/identify", headers=headers),
        client.post("/v1/subjects/040/verify", files=upload("040_2"), headers=headers),
        client.post("/v1/subjects/other/prints", files=upload("040_2"), headers=headers),
        client.post("/v1/subjects/040/prints?finger=4", files=upload("040_2"), headers=headers),
        client.post("/v1/subjects/040/prints?finger=4&on_duplicate=allow", files=upload("040_2"), headers=headers),
        client.get("/v1/cases", headers=headers),
    ]
    assert [each.status_code for each in answers] == [200] * 5 + [409, 409, 200, 200]
    (manifest := next(path.glob("segments/*/manifest.json"))).rename(manifest.with_name("away"))
    answers += [client.get("/v1/subjects", headers=headers), own := client.get("/v1/subjects")]
    manifest.with_name("away").rename(manifest)
    assert own.status_code == answers[-2].status_code == 503 and str(path) in answers.pop().text
    for word in ("secret", "pytest", "labelled"):
        assert [each.url for each in answers if word in each.text] == []
    assert str(labelled) in client.get("/v1/subjects/040").text


def test_a_duplicate_is_refused_allowed_decided_corrected_and_erased(client, path, upload, on_disk, labelled):
    refused = client.post("/v1/subjects/a%2Fb/prints", files=upload("010_2"))
    assert (refused.status_code, refused.json()["candidates"][0]["subject"]) == (409, "010")
    fields = {"on_duplicate": "allow", "encounter": "1/2"}
    [number] = client.post("/v1/subjects/a%2Fb/prints", data=fields, files=upload("010_2")).json()["cases"]
    assert [each["case"] for each in client.get("/v1/cases?state=open&subject=010").json()["cases"]] == [number]
    [pair] = client.get(f"/v1/cases/{number}").json()["pairs"]
    beside = {key: pair[key] for key in ("other_subject", "other_print_id")}
    assert (
        Image.open(
            io.BytesIO(client.get(f"/v1/subjects/010/prints/{pair['print_id']}/picture", params=beside).content)
        ).width
        > 1000
    )
    decision = {"decision": "same", "keep": "010", "reason": "one person"}
    assert client.post(f"/v1/cases/{number}/decision", json=decision).json()["decided_by"] == "RIDGELINE_TOKEN"
    assert client.post(f"/v1/cases/{number}/decision", json=decision).status_code == 409
    assert client.post("/v1/subjects/010/encounters/1%2F2/move", json={"to": "c"}).json()["prints"] == 1
    [held] = client.get("/v1/subjects/c").json()["prints"]
    assert client.patch(f"/v1/subjects/c/prints/{held['print_id']}", json={"finger": "left ring"}).is_success
    assert client.post("/v1/subjects/010/merge", json={"other": "c"}).is_success
    assert [each["finger"] for each in client.get("/v1/subjects/010").json()["prints"]] == [0, 9]
    assert client.delete("/v1/subjects/010/encounters/1%2F2?reason=blurred").json()["prints"] == 1
    receipt = client.post("/v1/subjects/010/erase").json()
    assert receipt["prints"] == 1 and client.get("/v1/erasures").json()[-1] == receipt
    assert not any(on_disk(path, (labelled / f"010_{n}.png").read_bytes()) for n in (1, 2))
    assert client.post("/v1/erasures", json=[receipt]).json() == []


def test_of_ids_that_race_on_two_services_one_wins(client, serving, path, fingers):
    with serving("serve", path, "--workers", 1) as second, ThreadPoolExecutor(6) as threads:
        for finger in range(51, 56):
            sent = [
                threads.submit(
                    each.post, f"/v1/subjects/{finger} {n}/prints", files={"image": encode(fingers[finger][n % 2])}
                )
                for n, each in enumerate([client, second] * 3)
            ]
            assert sorted(each.result().status_code for each in sent) == [200] + [409] * 5


def test_subjects_come_in_pages_as_csv_as_an_export_and_in_a_backup(client, path, tmp_path, eventually):
    names, page = [], {"next": None}
    while not names or page["next"]:
        page = client.get("/v1/subjects", params={"limit": 20} | ({"after": page["next"]} if names else {})).json()
        names += [each["subject"] for each in page["subjects"]]
    assert sorted(names) == [each.subject for each in Gallery(path).subjects()]
    lines = client.get("/v1/subjects.csv").content.decode("utf-8-sig").splitlines()
    assert len(lines) == len(names) + 1 and lines[0].startswith("subject,fingers") and lines[1].startswith('"\'000"')
    for url in ("/v1/export?format=iso-image&subject=001&subject=002", "/v1/backup"):
        with tarfile.open(fileobj=io.BytesIO(client.get(url).content)) as archive:
            archive.extractall(tmp_path, filter="data")
    assert Gallery(tmp_path / "new").ingest(tmp_path / "export").subjects == 2
    copy = Gallery(tmp_path / "gallery")
    assert copy.check().sound and copy.verify_audit().intact and copy.info().subjects == len(names)
    eventually(lambda: not list((path / "incoming").iterdir()))
