import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BARRED = {
    "schemas": {"ridgeline", "ridgeline_workers", "ridgeline_bench", "ray"},
    "engine": {"ridgeline_workers", "ridgeline_bench", "ray"},
    "workers": {"ridgeline_bench"},
}


@pytest.mark.parametrize("folder", BARRED)
def test_imports_point_one_way(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    assert imported and not imported & BARRED[folder]
