"""A head and four nodes, started by the commands in deploy/compose.yaml. deploy/namespaces.sh runs these tests too."""

import itertools
import os
import secrets
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

import psutil
import pytest
import yaml

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.images import encode
from ridgeline.runtime.parallel import Runner
from ridgeline_bench import filler
from ridgeline_workers.partition_servers.placement import place

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "compose.yaml").read_bytes())["services"]
NAMESPACES = bool(os.environ.get("RIDGELINE_NAMESPACES"))
ALONE = ("unshare", "--pid", "--fork", "--mount-proc") if NAMESPACES else ()


class Cluster:
    def __init__(self, running, stack):
        self._running, self._stack, self.address = running, stack, "head:6379"
        head = self._start(0, *self.command("head"), *(() if NAMESPACES else ("--port", 0)))
        self.address = self.address if NAMESPACES else head.line()["cluster"]
        self.nodes = {}
        self.start(1, 2, 3, 4)

    def command(self, name, gallery=""):
        line = SERVICES[name]["command"].replace("head:6379", self.address).replace("/data/gallery", str(gallery))
        return shlex.split(line if NAMESPACES else line.replace("head", "127.0.0.1").replace("0.0.0.0", "127.0.0.1"))[
            1:
        ]

    def start(self, *numbers):
        self.nodes |= {number: self._start(number, *self.command("worker"), "--cpus", 1) for number in numbers}
        assert all(self.nodes[number].line()["cpus"] == 1 for number in numbers)

    @contextmanager
    def cut_off(self, number):
        """Take a node off the network. Without namespaces, its Ray processes are frozen instead."""
        if NAMESPACES:
            subprocess.run(["ip", "link", "set", f"port{number}", "down"], check=True)
            yield
            subprocess.run(["ip", "link", "set", f"port{number}", "up"], check=True)
            return
        frozen = [each for each in self.nodes[number].descendants() if each.name().startswith("ray")]
        for each in frozen:
            each.suspend()
        yield
        for each in frozen:
            with suppress(psutil.NoSuchProcess):
                each.resume()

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


def test_ingest_divide_and_dedup_run_on_the_cluster(cluster, command, labelled, fingers, tmp_path):
    def on_the_cluster(*line):
        ran = command(*line, "--ray-address", cluster.address, "--json", under=ALONE)
        assert ran.status == 0, ran.err
        return ran.lines

    assert on_the_cluster("ingest", "gallery", labelled / "enrol.csv")[0]["enrolled"] == 50
    Gallery(tmp_path / "gallery").enrol("again", fingers[8][1], on_duplicate="allow")
    Gallery(tmp_path / "gallery").divide(2)
    assert on_the_cluster("divide", "gallery", "--partitions", 8)[0]["partitions"] == 8
    assert [each["subjects"] for each in on_the_cluster("dedup", "gallery")] == [["008", "again"]]


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_the_page_works_on_a_cluster_where_one_of_racing_ids_wins(cluster, serving, copied, desk_at, fingers):
    Gallery(copied).divide(8)
    with serving(*cluster.command("service", copied), "--workers", 2, under=ALONE) as client:
        desk_at(client).work_a_day("someone")
        with ThreadPoolExecutor(4) as threads:
            images = ({"image": encode(each)} for each in fingers[55] * 2)
            sent = [threads.submit(client.post, f"/v1/subjects/{n}/prints", files=e) for n, e in enumerate(images)]
        assert sorted(each.result().status_code for each in sent) == [200, 409, 409, 409]


class Load:
    """Searches, enrols and deletes through the service, and checks each answer against what was acknowledged."""

    def __init__(self, client, fingers, expected):
        self._client, self._fingers, self._expected, self.stop = client, fingers, expected, Event()
        self.rounds, self.kept, self.deleted = 0, set(), set()

    def matches(self, number):
        answer = self._client.post("/v1/identify", files={"image": encode(self._fingers[number][1])})
        assert answer.is_success, answer.text
        return [(each["subject"], each["score"]) for each in answer.json()["candidates"] if each["match"]]

    def search(self):
        for number in itertools.takewhile(lambda _: not self.stop.is_set(), itertools.cycle(self._expected)):
            assert self.matches(number) == self._expected[number]

    def write(self):
        while not self.stop.is_set():
            path, name = f"/v1/subjects/new {self.rounds}", f"new {self.rounds}"
            assert self._client.post(
                f"{path}/prints?on_duplicate=allow", files={"image": encode(self._fingers[58][0])}
            ).is_success
            assert {subject for subject, _ in self.matches(58)} == {*self.kept, name}
            if self.rounds % 5 or len(self.kept) == 8:
                assert self._client.delete(path).is_success
                self.deleted.add(name)
            else:
                self.kept.add(name)
            self.rounds += 1


def test_partitions_answer_as_one_process_does_while_all_goes_on_and_nodes_fail(
    cluster, serving, command, copied, labelled, fingers, tmp_path, eventually, monkeypatch
):
    monkeypatch.setattr(filler, "GENERATED_DONORS", 60)
    filler.fill(GalleryFolder(copied), 2000, Runner())
    gallery, numbers = Gallery(copied), range(44, 56)
    undivided = {n: gallery.identify(fingers[n][1]) for n in numbers}
    expected = {n: [(e.subject, e.score) for e in found.candidates if e.match] for n, found in undivided.items()}
    assert {each.status for each in undivided.values()} == {"match", "no_match"}
    rows = (f"{labelled}/{n:03d}_2.png,bulk {n}\n" for n in range(30))
    (tmp_path / "bulk.csv").write_text("path,subject\n" + "".join(rows))
    gallery.divide(4)

    with serving(*cluster.command("service", copied), "--workers", 1, under=ALONE) as client:
        load = Load(client, fingers, expected)

        def goes_on(nodes):
            """Until so many nodes answer, and then for two more rounds. A failure of the load is raised."""
            eventually(lambda: shards(client) == nodes or [each.result() for each in work if each.done()], 120)
            rounds = load.rounds + 2
            eventually(lambda: load.rounds >= rounds or [each.result() for each in work if each.done()])

        with ThreadPoolExecutor(2) as threads:
            work = [threads.submit(load.search), threads.submit(load.write)]
            try:
                assert gallery.divide(16).partitions == 16
                ran = command("ingest", copied, "bulk.csv", "--ray-address", cluster.address, "--json", under=ALONE)
                assert ran.lines[0]["enrolled"] == 30, ran.err
                goes_on(4)
                cluster.nodes[1].kill()
                goes_on(3)
                with cluster.cut_off(2):
                    goes_on(2)
                # If Ray has given it up meanwhile, it ends, and is started again as Compose would.
                eventually(lambda: cluster.nodes[2].process.poll() is not None or shards(client) == 3)
                if cluster.nodes[2].process.poll() is not None:
                    cluster.start(2)
                goes_on(3)
            finally:
                load.stop.set()
        assert [each.result() for each in work] == [None, None]
        assert all(map(gallery.prints, load.kept)) and not any(map(gallery.prints, load.deleted))
        assert gallery.info().prints == 2080 + len(load.kept)
        # The nodes purge. After a round that a busy machine has slowed, they rest for twenty times as long.
        eventually(lambda: GalleryFolder(copied).totals().rows == gallery.info().prints, 300)

        for number in numbers:
            answer = client.post("/v1/identify", files={"image": encode(fingers[number][1])}).json()
            own = gallery.identify(fingers[number][1])
            assert summary(answer["status"], answer["candidates"]) == summary(own.status, map(vars, own.candidates))
            assert answer["searched"]["codes"] == own.searched.codes

        for number in (2, 3, 4):
            cluster.nodes[number].kill()
        refused = client.post("/v1/identify", files={"image": encode(fingers[55][1])})
        assert refused.status_code == 503 and "cannot be reached" in refused.json()["detail"]
        eventually(lambda: client.get("/readyz").status_code == 503)
        cluster.start(1)
        eventually(lambda: client.get("/readyz").is_success)
        assert all(load.matches(number) == expected[number] for number in numbers)
    assert gallery.check().sound


def test_a_cluster_that_cannot_be_used_says_why(command, labelled, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    assert "RAY_AUTH_TOKEN" in command("node").err
    ran = command("ingest", "gallery", labelled / "000_1.png", "--ray-address", "auto")
    assert ran.status == 2 and "HOST:PORT" in ran.err


def test_partitions_spread_evenly_and_a_lost_node_moves_few_others():
    names, nodes = tuple(f"{n:08b}-id" for n in range(256)), tuple("abcdefgh")
    before, after = place(names, nodes, 2), place(names, nodes[1:], 2)
    assert all(len(set(holders)) == 2 for holders in before.values())
    assert max(sum(node in holders for holders in before.values()) for node in nodes) <= 1.1 * 64
    assert sum(len(set(before[name]) - set(after[name]) - {"a"}) for name in before) < 26
