"""A head and three nodes, started by the commands in deploy/compose.yaml. deploy/namespaces.sh runs these tests too."""

import itertools
import os
import secrets
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import pytest
import yaml

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.images import encode
from ridgeline.runtime.parallel import Runner
from ridgeline.search import effort
from ridgeline_bench import filler
from ridgeline_schemas.catalogue import SegmentEntry
from ridgeline_workers.index_servers.placement import place

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "compose.yaml").read_bytes())["services"]
NAMESPACES = bool(os.environ.get("RIDGELINE_NAMESPACES"))
ALONE = ("unshare", "--pid", "--fork", "--mount-proc") if NAMESPACES else ()


class Cluster:
    def __init__(self, running, stack):
        self._running, self._stack, self.address = running, stack, "head:6379"
        head = self._start(0, *self.command("head"), *(() if NAMESPACES else ("--port", 0)))
        self.address = self.address if NAMESPACES else head.line()["cluster"]
        self.nodes = {}
        self.start(1, 2, 3)

    def command(self, name, gallery=""):
        line = SERVICES[name]["command"].replace("head:6379", self.address).replace("/data/gallery", str(gallery))
        return shlex.split(line if NAMESPACES else line.replace("head", "127.0.0.1").replace("0.0.0.0", "127.0.0.1"))[
            1:
        ]

    def start(self, *numbers):
        self.nodes |= {number: self._start(number, *self.command("worker"), "--cpus", 1) for number in numbers}
        assert all(self.nodes[number].line()["cpus"] == 1 for number in numbers)

    def _start(self, number, *arguments):
        under = ("ip", "netns", "exec", f"node{number}", *ALONE) if NAMESPACES else ()
        return self._stack.enter_context(self._running(*arguments, under=under))


@pytest.fixture(scope="module")
def cluster(running):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
        yield Cluster(running, stack)


def summary(status, candidates):
    return status, [(each["subject"], each["score"], each["match"]) for each in candidates]


def shards(client):
    return next(
        float(line.split()[1])
        for line in client.get("/metrics").text.splitlines()
        if line.startswith("ridgeline_shards ")
    )


def test_ingest_and_dedup_run_on_the_cluster(cluster, command, labelled, fingers, tmp_path):
    ran = command("ingest", "gallery", labelled / "enrol.csv", "--ray-address", cluster.address, "--json", under=ALONE)
    assert (ran.status, ran.lines[0]["enrolled"]) == (0, 50), ran.err
    Gallery(tmp_path / "gallery").enrol("again", fingers[8][1])
    ran = command("dedup", "gallery", "--ray-address", cluster.address, "--json", under=ALONE)
    assert [each["subjects"] for each in ran.lines] == [["008", "again"]], ran.err


def test_shards_answer_as_one_process_does_even_while_nodes_die(
    cluster, serving, unmerged, labelled, fingers, tmp_path, eventually, monkeypatch
):
    monkeypatch.setattr(filler, "DONORS", 60)
    GalleryFolder(tmp_path / "gallery").create(None)
    filler.fill(GalleryFolder(tmp_path / "gallery"), effort.CODES[0][0], Runner())  # so that scans have a budget
    gallery = unmerged(tmp_path / "gallery", labelled / "enrol.csv", 8)
    images = [encode(image) for _, image in fingers[44:56]]
    found = [gallery.identify(image) for image in images]
    expected = [summary(each.status, map(vars, each.candidates)) for each in found]
    assert {each.status for each in found} == {"match", "no_match"}

    with serving(*cluster.command("service", tmp_path / "gallery"), "--workers", 1, under=ALONE) as client:

        def search(number):
            answer = client.post("/v1/identify", files={"image": images[number]})
            if answer.is_success:
                assert summary(answer.json()["status"], answer.json()["candidates"]) == expected[number]
                assert answer.json()["searched"]["codes"] == found[number].searched.codes
            return answer

        stop = Event()

        def load():
            numbers = itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(range(len(images))))
            return [search(number).status_code for number in numbers]

        assert all(search(number).is_success for number in range(len(images)))
        eventually(lambda: shards(client) == 3)
        with ThreadPoolExecutor(2) as threads:
            loads = [threads.submit(load) for _ in range(2)]
            try:
                cluster.nodes[1].kill()
                eventually(lambda: shards(client) == 2)
                assert search(0).is_success  # It queues behind those that still count on the first.
                cluster.nodes[2].kill()
                eventually(lambda: shards(client) == 1)
            finally:
                stop.set()
        assert {status for each in loads for status in each.result()} == {200}

        cluster.nodes[3].kill()
        refused = search(len(images) - 1)
        assert refused.status_code == 503 and "cannot be reached" in refused.json()["detail"]
        eventually(lambda: client.get("/readyz").status_code == 503)
        cluster.start(1)
        eventually(lambda: client.get("/readyz").is_success)
        assert all(search(number).is_success for number in range(len(images)))

        assert client.post("/v1/subjects/new/prints", files={"image": encode(fingers[55][0])}).is_success
        assert client.delete("/v1/subjects/044").is_success
        after = [client.post("/v1/identify", files={"image": images[n]}).json() for n in (-1, 0)]
        assert (after[0]["candidates"][0]["subject"], after[1]["status"]) == ("new", "no_match")


def test_a_cluster_that_cannot_be_used_says_why(command, labelled, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    assert "RAY_AUTH_TOKEN" in command("node").err
    ran = command("ingest", "gallery", labelled / "000_1.png", "--ray-address", "auto")
    assert ran.status == 2 and "HOST:PORT" in ran.err


def test_segments_spread_evenly_and_a_lost_node_moves_few_others():
    entries, nodes = tuple(SegmentEntry(f"s{n}", 1000 + n) for n in range(200)), tuple("abcdefgh")
    before, after = place(entries, nodes, 2), place(entries, nodes[1:], 2)
    assert all(len(set(holders)) == 2 for holders in before.values())
    assert max(sum(node in holders for holders in before.values()) for node in nodes) <= 1.2 * 50
    assert sum(len(set(before[name]) - set(after[name]) - {"a"}) for name in before) < 20
