"""OSIA's ABIS interface. Callbacks and references go to a server of the test's own, on loopback."""

import base64
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from ridgeline import Gallery
from ridgeline.inputs.images import encode
from ridgeline.ledger.entries import Actor
from ridgeline.operations import subjects
from ridgeline.operations.galleries import OpenGallery

FACE = {"biometricType": "FACE", "biometricSubType": "PORTRAIT", "image": base64.b64encode(b"a face" * 30).decode()}


class Partner(ThreadingHTTPServer):
    """The identity system: it takes callbacks unless it is `down`, and serves `files`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not self.server.down:
                self.server.received.put((parse_qs(urlsplit(self.path).query), self.headers["Content-Type"], content))
            self.send_response(500 if self.server.down else 204)
            self.end_headers()

        def do_GET(self):
            self.server.fetched.append(self.path)
            self.send_response(200 if self.path in self.server.files else 302)
            self.send_header("Location", "/print")
            self.end_headers()
            self.wfile.write(self.server.files.get(self.path, b""))

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.down, self.received, self.files, self.fetched = False, queue.Queue(), {}, []
        self.host = f"127.0.0.1:{self.server_port}"


class Caller:
    """Gives an operation's result, or its error's code, whether it comes at once or by callback."""

    def __init__(self, client, partner=None):
        self.client, self.partner = client, partner

    def send(self, method, path, body=None, **query):
        query |= {"transactionId": "t 1"} | (
            {"callback": f"http://{self.partner.host}/back?a=1"} if self.partner else {}
        )
        return self.client.request(method, f"/osia/v1/{path}", params=query, json=body)

    def __call__(self, *request, **query):
        if (answer := self.send(*request, **query)).status_code != 202:
            assert not (self.partner and answer.is_success)
            return "OK" if answer.status_code == 204 else answer.json() if answer.is_success else answer.json()["code"]
        told, kind, content = self.partner.received.get(timeout=60)
        assert told == {"a": ["1"], "transactionId": ["t 1"], "taskId": [answer.json()["taskId"]]}
        return content["code"] if kind == "application/error+json" else content


@pytest.fixture(scope="module")
def partner():
    with Partner() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def path(divided_copy):
    return divided_copy("osia")


@pytest.fixture(scope="module")
def client(serving, path, partner):
    with serving("serve", path, "--workers", 1, "--osia-host", partner.host) as client:
        yield client


def finger(image, subtype="RIGHT_INDEX", **more):
    content = base64.b64encode(image if isinstance(image, bytes) else encode(image)).decode()
    return {"biometricType": "FINGER", "biometricSubType": subtype, "image": content} | more


def encounter(*items, galleries=("G1",), **more):
    return {"status": "ACTIVE", "encounterType": "enrolment", "galleries": galleries, "biometricData": items} | more


def found(ask, gallery, *items, **wanted):
    answer = ask("POST", f"identify/{gallery}", {"filter": wanted, "biometricData": items})
    return [each["personId"] for each in answer] if isinstance(answer, list) else answer


@pytest.mark.parametrize("by_callback", [False, True])
def test_a_person_is_created_identified_verified_merged_deactivated_and_deleted(client, partner, kit, by_callback):
    ask, right = Caller(client, partner if by_callback else None), "PLAIN_RIGHT_FOUR_FINGERS"
    first, probe = encounter(finger(kit(0, 1)[13], right), FACE, clientData="AAEC"), finger(kit(0, 2)[13], right)
    assert ask("POST", "persons/a/encounters/e1", first) == {"personId": "a", "encounterId": "e1"}
    assert ask("POST", "persons/a/encounters/e1", first) == 409
    read = ask("GET", "persons/a/encounters/e1")
    assert read["biometricData"] == [each | {"encounterId": "e1"} for each in first["biometricData"]]
    assert (read["clientData"], read["galleries"], read["status"]) == ("AAEC", ["G1"], "ACTIVE")
    [best] = ask("POST", "identify/G1", {"filter": {}, "biometricData": [probe]})
    assert (best["personId"], best["rank"], best["scores"][0]["encounterId"], len(best["scores"])) == ("a", 1, "e1", 4)
    claims = [{"biometricData": [each]} for each in (probe, finger(kit(1, 1)[13], right))]
    assert [ask("POST", "verify/G1/a", each)["decision"] for each in claims] == [True, False]
    assert [
        ask("POST", "verify", {"biometricData1": first["biometricData"], "biometricData2": each["biometricData"]})[
            "decision"
        ]
        for each in claims
    ] == [True, False]
    assert len(ask("GET", "persons/a/encounters/e1/templates")) == 4

    made = ask("POST", "persons", encounter(probe, galleries=["G2", "g2"]))  # It is a duplicate, and is not refused.
    other, second = made["personId"], made["encounterId"]
    assert (ask("GET", "galleries"), ask("GET", "galleries/G2"), ask("POST", "verify/G2/a", claims[0])) == (
        ["G1", "G2", "g2"],
        [made],
        404,
    )
    assert [each["personId"] for each in ask("POST", "identify/ALL/a")] == [other]
    assert ask("POST", f"persons/{other}/encounters/e1", first)["encounterId"] == "e1"
    assert ask("POST", f"persons/a/merge/{other}") == 409
    assert ask("DELETE", f"persons/{other}/encounters/e1") == ask("POST", f"persons/a/merge/{other}") == "OK"
    assert {each["encounterId"] for each in ask("GET", "persons/a/encounters")} == {"e1", second}
    assert (ask("GET", f"persons/{other}/encounters"), found(ask, "G2", probe)) == (404, ["a"])

    for name in ("e1", second):
        assert found(ask, "ALL", probe) == ["a"]
        assert ask("PUT", f"persons/a/encounters/{name}/status", status="INACTIVE") == "OK"
    assert (found(ask, "ALL", probe), found(ask, "G1", probe), ask("POST", "verify/G1/a", claims[0])["decision"]) == (
        [],
        [],
        False,
    )
    assert (
        client.get("/v1/info").json()["prints"] == 50 and ask("GET", "persons/a/encounters/e1")["status"] == "INACTIVE"
    )
    assert (
        ask("PUT", "persons/a/encounters/e1/status", status="ACTIVE")
        == ask("POST", "persons/b/move/a/encounters/e1")
        == "OK"
    )
    assert ask("PUT", "persons/b/encounters/e1/galleries", ["G3"]) == "OK" and found(ask, "G3", probe) == ["b"]
    assert [each["personId"] for each in ask("POST", f"identify/G3/a/encounters/{second}")] == ["b"]
    assert ask("PUT", "persons/b/encounters/e1", encounter(FACE))["personId"] == "b" and found(ask, "ALL", probe) == []
    assert [ask("DELETE", f"persons/{each}") for each in "aba"] == ["OK", "OK", 404]
    assert (ask("GET", "galleries"), found(ask, "G1", probe)) == ([], 404)


def test_filters_thresholds_and_subjects_who_were_ingested(client, fingers):
    ask, probe = Caller(client), finger(fingers[55][1])
    for name, born, height in (("old", "1950-03-01", 99), ("young", "2001-03-01", 180)):
        data = {"dateOfBirth": born, "height": height, "address": {"town": "x"}}
        ask(
            "POST",
            f"persons/{name}/encounters",
            encounter(finger(fingers[55][0]), galleries=["F"], biographicData=data),
        )
    assert found(ask, "F", probe, dateOfBirthMin="1980-01-01", biometricType=["FINGER", "IRIS"]) == ["young"]
    assert found(ask, "F", probe, heightMin=90, heightMax=100, encounterType="enrolment") == ["old"]
    assert [found(ask, "F", probe, **each) for each in ({"hieght": 99}, {"biometricType": ["IRIS"]})] == [422, 422]
    assert found(ask, "F", FACE) == 422 and ask("POST", "identify/F/old", threshold=5000) == []
    assert len(ask("POST", "identify/ALL/old", threshold=0, maxNbCand=3)) == 3
    [held] = ask("GET", "persons/004/encounters")
    assert found(ask, "ALL", *held["biometricData"]) == ["004"] and held["galleries"] == ["ALL"]
    everyone = ask("GET", "galleries/ALL")
    assert len(everyone) == 52 and ask("GET", "galleries/ALL", offset=20, limit=25) == everyone[20:45]
    assert client.get("/osia/v1/galleries/F?transactionId=1", headers={"Accept": "text/csv"}).text.count("\n") == 3
    assert [ask("DELETE", f"persons/{each}") for each in ("old", "young")] == ["OK", "OK"]


def test_an_encounter_outlasts_export_and_migration_and_is_erased(client, path, fingers, serving, on_disk, tmp_path):
    ask = Caller(client)
    for name, status in (("e1", "ACTIVE"), ("e2", "INACTIVE")):  # Both have the same image.
        ask("POST", f"persons/kept/encounters/{name}", encounter(finger(fingers[56][0]), FACE, status=status))
    before = ask("GET", "persons/kept/encounters")
    assert [each.active for each in Gallery(path).prints("kept")] in ([True, False], [False, True])
    for kind in ("parquet", "an2"):
        assert Gallery(path).export(tmp_path / kind, "kept", format=kind).exported == 2
    assert [Gallery(tmp_path / "new").ingest(tmp_path / each).enrolled for each in ("an2", "parquet")] == [2, 0]
    assert Gallery(tmp_path / "new").migrate(again=True).prints == 1 and Gallery(tmp_path / "new").dedup() == []
    Gallery(tmp_path / "new").divide(2)
    with serving("serve", tmp_path / "new", "--workers", 1) as second:
        assert Caller(second)("GET", "persons/kept/encounters") == before
    assert Gallery(path).erase("kept").prints == 2 and not on_disk(path / "segments", FACE["image"].encode())
    assert Gallery(path).check().sound and {e.interface for e in Gallery(path).audit() if e.action == "enrol"} == {
        "osia"
    }


def test_only_listed_hosts_are_contacted_and_encrypted_or_useless_data_is_refused(client, partner, fingers):
    ask, partner.files["/print"] = Caller(client), encode(fingers[4][1])
    with Partner() as unlisted:
        unlisted.socket.setblocking(False)
        for address in (f"http://{unlisted.host}/print", f"http://{partner.host}@{unlisted.host}/", "file:///nothing"):
            for answer in (
                ask.send("POST", "identify/ALL", {"filter": {}, "biometricData": [finger(b"", imageRef=address)]}),
                ask.send("GET", "galleries", callback=address),
            ):
                assert answer.status_code == 400 and "--osia-host" in answer.json()["message"]
        with pytest.raises(BlockingIOError):
            unlisted.socket.accept()
    assert found(ask, "ALL", finger(b"", imageRef=f"http://{partner.host}/print")) == ["004"]
    assert found(ask, "ALL", finger(b"", imageRef=f"http://{partner.host}/moved")) == 422
    assert partner.fetched == ["/print", "/moved"]
    sealed = {"encryption": {"type": "JWE", "scope": "$.image"}}
    for body, cause in ((encounter(FACE | sealed), "encrypted"), (encounter(finger(b"text")), "not an image")):
        assert cause in ask.send("POST", "persons/x/encounters", body).json()["message"]
    for token, status in (("wrong", 401), ("search-token", 403)):
        refused = client.delete("/osia/v1/persons/004?transactionId=1", headers={"Authorization": f"Bearer {token}"})
        assert (refused.status_code, refused.json()["code"]) == (403, status)


def test_tasks_survive_a_restart_are_done_once_and_can_be_delivered_again(serving, copied, partner, eventually):
    line, partner.down = ("serve", copied, "--workers", 1, "--osia-host", partner.host), True
    with serving(*line) as client:
        task = Caller(client, partner).send("DELETE", "persons/004").json()["taskId"]
        eventually(lambda: Caller(client)("GET", f"tasks/{task}/status") == "RESPONSE_RETRY")
    # Two more, as a kill leaves them: one that was not begun, and one whose change was just committed.
    held = json.loads((copied / "tasks" / "due" / f"{task}.json").read_bytes()) | {"outcome": None, "status": "PENDING"}
    others = {f"{n}{task[1:-1]}{n}": f"00{n}" for n in (5, 6)}
    for name, person in others.items():
        began = {"began_after": None if person == "005" else 1, "ids": {"person": person}}
        (copied / "tasks" / "due" / f"{name}.json").write_text(json.dumps(held | began))
    subjects.delete(OpenGallery(copied, actor=Actor("RIDGELINE_TOKEN", "osia", name)), ["006"])
    partner.down = False
    with serving(*line) as client:
        results = [partner.received.get(timeout=60) for _ in range(3)]
        assert {told["taskId"][0]: content for told, _, content in results} == dict.fromkeys([task, *others], "OK")
        ask = Caller(client)
        eventually(lambda: ask("GET", f"tasks/{task}/status") == "COMPLETED")
        assert ask("POST", f"tasks/{task}/redeliver") == partner.received.get(timeout=60)[2] == "OK"
        eventually(lambda: ask("GET", f"tasks/{task}/status") == "COMPLETED")
        Gallery(copied).erase("004")
        assert ask("GET", f"tasks/{task}/status") == ask("POST", "tasks/other/redeliver") == 404
    assert Gallery(copied).info().subjects == 47


def test_schemathesis_finds_no_fault_from_the_published_specification(running, copied, real_data, tmp_path):
    """The specification names public addresses, so both ends run where there is only loopback."""
    if not (spec := real_data.parent / "specs" / "osia-abis.yaml").exists() or os.geteuid() or not shutil.which("ip"):
        pytest.skip("needs osia-abis.yaml in specs/, beside the public sets; root; and ip")
    # Made-up bytes fit the schema but are no print, and made-up addresses are not listed, so 400 is right for them.
    # One check demands 401 for a missing token, and another forbids it, since the specification has only 403.
    (tmp_path / "schemathesis.toml").write_text(
        '[checks.positive_data_acceptance]\nexpected-statuses = ["2xx", 400, 404, 409]\n'
        "[checks.missing_required_header]\nenabled = false"
    )
    alone = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
    with running("serve", copied, "--workers", 1, "--port", 0, under=alone) as server:
        url = server.line()["url"]
        line = ["nsenter", "--net", "--target", server.process.pid, Path(sys.executable).with_name("schemathesis")]
        line += ["run", spec, "--url", f"{url}/osia", "-H", "Authorization: Bearer full-token"]
        line += ["--max-examples", 10, "--seed", 1]
        ran = subprocess.run(
            list(map(str, line)), capture_output=True, text=True, cwd=tmp_path, env=os.environ | {"NO_PROXY": "*"}
        )
    assert ran.returncode == 0 and "Tested: 22" in ran.stdout, ran.stdout[-9000:] + ran.stderr
