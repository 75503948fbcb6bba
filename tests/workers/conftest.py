import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

TOKENS = {"RIDGELINE_TOKEN": "full-token", "RIDGELINE_SEARCH_TOKEN": "search-token"}


class Running:
    """A `ridgeline` command that goes on in the background."""

    def __init__(self, *arguments, under=(), environment=TOKENS):
        line = map(str, (*under, Path(sys.executable).with_name("ridgeline"), *arguments, "--json"))
        self.process = subprocess.Popen(list(line), stdout=subprocess.PIPE, env=os.environ | environment)

    def line(self):
        return json.loads(self.process.stdout.readline())

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """It and all that it started, at once, as when a machine fails."""
        with suppress(psutil.NoSuchProcess):
            for each in (psutil.Process(self.process.pid), *self.descendants()):
                with suppress(psutil.NoSuchProcess):
                    each.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()
        self.process.stdout.close()
        self.process.wait()


@pytest.fixture(scope="session")
def running():
    return Running


@pytest.fixture(scope="session")
def serving():
    """Gives a client with the full token. Its `server` is the process."""

    @contextmanager
    def serve(*arguments, verify=True, **options):
        with Running(*arguments, "--port", 0, **options) as server:
            while "url" not in (announced := server.line()):
                pass
            url, token = announced["url"].replace("0.0.0.0", "127.0.0.1"), announced["token"] or "full-token"
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=verify) as client:
                client.server, client.token = server, token
                yield client

    return serve


@pytest.fixture(scope="session")
def upload(labelled):
    return lambda *names: [("image", (f"{name}.png", (labelled / f"{name}.png").read_bytes())) for name in names]
