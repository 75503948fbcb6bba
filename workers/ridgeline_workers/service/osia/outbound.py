"""The only addresses that the service contacts: callbacks and references, at the hosts that its operator has listed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import urllib3

from ridgeline.errors import RidgelineError

SECONDS = 20


@dataclass(frozen=True)
class Outbound:
    hosts: tuple[str, ...]  # each HOST, for the scheme's usual port, or HOST:PORT
    most_bytes: int

    def require_listed(self, address: str) -> urllib3.util.Url:
        """The address as it was understood, which is the one to ask."""
        try:
            url = urllib3.util.parse_url(address)
        except ValueError:
            raise RidgelineError(f"{address[:200]!r} is not a URL") from None
        usual = {"http": 80, "https": 443}.get(url.scheme or "")
        names = {
            f"{url.host}:{usual if url.port is None else url.port}",
            *([url.host] if url.port in (None, usual) else []),
        }
        if not usual or url.auth or names.isdisjoint(each.lower() for each in self.hosts):
            raise RidgelineError(
                f"{address[:200]!r} is not a plain http or https address at a host that `serve --osia-host` lists"
            )
        return url

    def fetch(self, address: str) -> bytes:
        with self._asking("GET", address) as answer:
            if len(content := answer.read(self.most_bytes + 1, decode_content=False)) > self.most_bytes:
                raise RidgelineError(f"{address} has more than {self.most_bytes / 1e6:g} MB")
            return content

    def send(self, address: str, content: bytes, kind: str) -> None:
        with self._asking("POST", address, body=content, headers={"Content-Type": kind}):
            pass

    @contextmanager
    def _asking(self, method: str, address: str, **more: Any) -> Iterator[urllib3.BaseHTTPResponse]:
        """It follows no redirect, and uses no proxy."""
        url = self.require_listed(address).url
        try:
            with (
                urllib3.PoolManager(timeout=SECONDS, retries=False) as pool,
                pool.urlopen(method, url, redirect=False, preload_content=False, **more) as answer,
            ):
                if not 200 <= answer.status < 300:
                    raise RidgelineError(f"{address} answers {answer.status}")
                yield answer
        except urllib3.exceptions.HTTPError as error:
            raise RidgelineError(f"{address} cannot be reached: {type(error).__name__}") from None
