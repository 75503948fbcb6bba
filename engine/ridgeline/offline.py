"""The settings that keep libraries off the network. `import ridgeline` applies them."""

import os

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
RAY_OPTIONS = {"address": "local", "num_gpus": 0, "resources": {"TPU": 0}, "include_dashboard": False}


def apply() -> None:
    """Must run before ray, pyarrow or onnxruntime is imported."""
    os.environ.update(ENVIRONMENT)
