import ast
import graphlib
import re
import subprocess
import sys

from helpers import ROOT


def test_packages_import_only_those_below_them_in_the_manual():
    layers = re.findall(r"(?m)^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert set(layers) == {path.parent.name for path in ROOT.glob("explore/*/__init__.py")}
    for depth, layer in enumerate(layers):
        for path in (ROOT / "explore" / layer).rglob("*.py"):
            imported = re.findall(r"from explore(?:\.| import )(\w+)", path.read_text("utf-8"))
            assert set(imported).isdisjoint(layers[:depth]), path


def test_help_and_the_coordinator_stay_light():
    def loaded_by(modules):
        code = f"import sys, {modules}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    listing = loaded_by("explore.cli.main, explore.commands.runs")
    assert listing.isdisjoint({"numpy", "hydra", "mlflow"})
    assert loaded_by("explore.api, explore.tuning.sweep").isdisjoint({"torch", "numba"})


def test_no_modules_import_each_other():
    def imports(path):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                named = {f"{node.module}.{alias.name}" for alias in node.names}
                yield from (name if name in paths else node.module for name in named)

    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.glob("explore/**/*.py")
    }
    graph = {name: set(imports(path)) & paths.keys() for name, path in paths.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(paths)
