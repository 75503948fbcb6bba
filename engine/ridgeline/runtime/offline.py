"""The settings that keep libraries off the network. `import ridgeline` applies them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

ENVIRONMENT = {
    # Despite its name, this is what keeps Ray on loopback on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "ORT_DISABLE_TELEMETRY": "1",
}
DUCKDB_CONFIG: dict[str, Any] = dict.fromkeys(
    ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"), False
)
RAY_NODE_OPTIONS = {"num_gpus": 0, "resources": {"TPU": 0}, "include_dashboard": False}
RAY_OPTIONS = {"address": "local", **RAY_NODE_OPTIONS}
LONGEST_TEMPORARY = 18  # bytes; Ray's sockets lie about 85 further down, and their paths must fit in 103
# So that workers find numba's compiled code, and the keys to a source's URL.
_STILL_AT_HOME = {
    "XDG_CACHE_HOME": ".cache",
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
}
_PRIVATE_TOKEN = secrets.token_hex(32)  # Ray reads its token once in a process, however often it is started.


def apply() -> None:
    """Set the environment variables. This must run before ray, pyarrow or onnxruntime is imported."""
    os.environ.update(ENVIRONMENT)


@contextmanager
def private_home(token: str | None = None) -> Iterator[Path]:
    """A HOME for Ray's processes, while the block lasts. Gives the folder in it that is for Ray's own files.

    Ray asks cloud metadata addresses where it runs unless it finds a certain file in its HOME. It also opens its own
    folder to everyone, which is harmless inside a private one.
    """
    before, home = dict(os.environ), Path(os.path.expanduser("~"))  # noqa: PTH111  # Path.home() fails without a HOME.
    short = gettempdir() if len(os.fsencode(gettempdir())) <= LONGEST_TEMPORARY else "/tmp"
    with TemporaryDirectory(prefix="rl", dir=short, ignore_cleanup_errors=True) as folder:
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        for name, path in _STILL_AT_HOME.items():
            os.environ.setdefault(name, str(home / path))
        os.environ.setdefault("RAY_worker_niceness", "0")  # At Ray's 15, workers starve on a busy machine.
        os.environ |= {"HOME": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token or _PRIVATE_TOKEN}
        try:
            yield Path(folder) / "r"
        finally:
            os.environ.clear()
            os.environ.update(before)
