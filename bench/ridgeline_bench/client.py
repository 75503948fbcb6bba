"""Starting the service, and a client that takes little of the processors that it shares with it."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from urllib3 import encode_multipart_formdata

from ridgeline.errors import RidgelineError
from ridgeline_bench import processes


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    url: str
    token: str


@contextmanager
def serving(gallery: Path, *options: object, cores: int | None = None) -> Iterator[Server]:
    arguments = ("serve", gallery, "--port", 0, "--json", *options)
    with processes.start(
        *arguments, cores=cores, stdout=subprocess.PIPE, env=os.environ | {"RIDGELINE_TOKEN": ""}
    ) as process:
        try:
            if not (line := process.stdout and process.stdout.readline()):
                raise RidgelineError("the service did not start")
            yield Server(process, **json.loads(line))
        finally:
            process.terminate()


class Client:
    """One connection, for one thread."""

    def __init__(self, server: Server, prefix: str = "") -> None:
        self._prefix = prefix
        self._connection = HTTPConnection(server.url.removeprefix("http://"), timeout=120)
        self._headers = {"Authorization": f"Bearer {server.token}"}

    def ask(self, method: str, path: str, images: Sequence[bytes] = (), body: object = None) -> tuple[int, Any]:
        """Send images as a form, or else a `body` as JSON. Returns the status and the answer."""
        if images:
            sent, kind = encode_multipart_formdata([("image", ("print", image)) for image in images])
        else:
            sent, kind = b"" if body is None else json.dumps(body).encode(), "application/json"
        self._connection.request(method, self._prefix + path, sent, self._headers | {"Content-Type": kind})
        response = self._connection.getresponse()
        content = response.read()
        return response.status, json.loads(content) if "json" in response.headers.get("Content-Type", "") else content
