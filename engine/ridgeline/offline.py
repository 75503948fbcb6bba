"""The settings that keep libraries off the network. `import ridgeline` applies them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ENVIRONMENT = {
    # Despite its name, this is what keeps Ray on loopback on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "ORT_DISABLE_TELEMETRY": "1",
}
DUCKDB_CONFIG = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
RAY_NODE_OPTIONS = {"num_gpus": 0, "resources": {"TPU": 0}, "include_dashboard": False}
RAY_OPTIONS = {"address": "local", **RAY_NODE_OPTIONS}
_PRIVATE_TOKEN = secrets.token_hex(32)  # Ray reads its token once in a process, however often it is started.


def apply() -> None:
    """Must run before ray, pyarrow or onnxruntime is imported."""
    os.environ.update(ENVIRONMENT)


@contextmanager
def private_home(token: str | None = None) -> Iterator[Path]:
    """A HOME for Ray's processes. Ray asks cloud metadata addresses where it runs unless it finds this file there."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="rl", ignore_cleanup_errors=True) as folder:
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # so that numba keeps its compiled code
        os.environ |= {"HOME": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token or _PRIVATE_TOKEN}
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)
