"""How the service is to run. Tokens come from the environment, where other users cannot see them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int | None = None
    queue: int | None = None
    upload_mb: float = 32
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    ray_address: str | None = None
    replicas: int = 2
    osia_hosts: tuple[str, ...] = ()
    samples: Path | None = None
