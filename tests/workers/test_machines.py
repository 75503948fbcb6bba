"""Machines that are not like a developer's: long paths, read-only disks, quotas, other processors, and pipes."""

import io
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import faiss
import psutil
import pytest
from PIL import Image

from ridgeline.index import scanning
from ridgeline.inputs import decoders
from ridgeline.runtime import processors
from ridgeline_workers.cli import runner


def python(code, **environment):
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip()


def test_ray_starts_under_a_long_tmpdir_in_a_private_folder_and_at_full_priority(tmp_path):
    (long := tmp_path / ("long" * 20)).mkdir()
    code = """
import os, pathlib
from ridgeline_workers import cluster
with cluster.workers(1, 0) as pool:
    print(*pool.map(os.nice, [0]), os.nice(0), oct(pathlib.Path.home().stat().st_mode & 0o777))
"""
    workers, own, mode = python(code, TMPDIR=str(long)).split()
    assert (workers, mode) == (own, "0o700")


def test_the_death_of_a_ray_worker_is_told_on_standard_error_and_its_share_is_done_again(tmp_path):
    code = f"""
import os, pathlib, time
from ridgeline_workers import cluster
def work(mark):
    if not mark.exists():
        mark.touch()
        os._exit(1)
    time.sleep(2)  # for the notice to arrive
    return "done"
with cluster.workers(1, 0) as pool:
    print(*pool.map(work, [pathlib.Path({str(tmp_path / "mark")!r})]))
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stdout == "done\n" and "Ray: A worker died" in ran.stderr


def test_pictures_and_exports_are_private(command, copied, labelled, tmp_path):
    (tmp_path / "old.png").touch(0o644)
    (tmp_path / "shards").mkdir(0o755)
    command("inspect", labelled / "000_1.png", "-o", "old.png")
    command("rejections", copied, "--csv", "rows.csv")
    command("pack", "shards", labelled / "000_1.png")
    written = [tmp_path / "old.png", tmp_path / "rows.csv", *tmp_path.glob("shards/*")]
    assert [path.stat().st_mode & 0o777 for path in written] == [0o600] * 3


def test_without_the_wsq_package_other_images_are_read_and_wsq_says_what_is_missing(labelled):
    code = f"""
import sys
sys.modules["wsq"] = sys.modules["_wsq"] = None
import ridgeline.api
from ridgeline.inputs import decoders
print(decoders.decode(open({str(labelled / "000_1.png")!r}, "rb").read(), 20)[1])
try:
    decoders.decode(b"\\xff\\xa0", 20)
except ridgeline.UnreadableError as error:
    print(error)
"""
    assert python(code).startswith("(448, 352)\nreading WSQ needs the Python package 'wsq'")


def test_kernels_compile_where_there_is_no_cache_to_write_to():
    code = "import numpy; from ridgeline.extraction import waves; print(waves.mean_period(numpy.zeros((2, 2), 'u2')))"
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "/dev/null/cache"}
    assert python(code, **nowhere) == "9.3"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000"}, 1),
        (
            "3:cpu,cpuacct:/pod",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_cpu_quota_limits_the_workers(groups, files, expected, tmp_path, monkeypatch):
    for name, text in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(processors, "CGROUPS", tmp_path)
    monkeypatch.setattr(processors, "OWN_CGROUPS", tmp_path / "own")
    assert processors.available_processors() == expected


def test_progress_in_a_file_is_whole_lines(monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    monkeypatch.setattr(runner, "LINE_SECONDS", 0)
    with runner.CommandRunner().progress(2, "working") as advance:
        time.sleep(1.1)
        advance(1)
    assert log.getvalue().startswith("working:  50%") and log.getvalue().endswith("\n") and "\r" not in log.getvalue()


def test_the_host_program_keeps_pillows_size_guard(gallery, fingers):
    assert gallery.identify(fingers[0][1]).subject == "000"
    assert decoders.MOST_PIXELS < Image.MAX_IMAGE_PIXELS


def test_faiss_scans_on_one_thread_whichever_thread_calls_and_keeps_the_callers_setting(gallery, fingers, monkeypatch):
    during, after, lay_out = set(), [], scanning._lay_out
    monkeypatch.setattr(
        scanning, "_lay_out", lambda *given: (during.add(faiss.omp_get_max_threads()), lay_out(*given))[1]
    )

    def search():
        faiss.omp_set_num_threads(3)
        gallery.identify(fingers[0][1])
        after.append(faiss.omp_get_max_threads())

    (thread := threading.Thread(target=search)).start()
    thread.join()
    assert (during, after) == ({1}, [3])


def test_a_busy_child_ends_with_its_killed_parent(eventually):
    code = """
import os, time
from ridgeline.runtime.children import Children
children = Children("a child")
print(children.call(os.getpid), flush=True)
children.call(time.sleep, 100)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        time.sleep(0.3)
        parent.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 20)


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_closed_pipe_is_not_taken_for_work_done(gallery_path, form):
    reading, writing = os.pipe()
    os.close(reading)
    line = [Path(sys.executable).with_name("ridgeline"), "info", gallery_path, *form]
    ran = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (2, b"")
