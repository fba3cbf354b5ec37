"""The package's imports point one way."""

import ast
import graphlib
from pathlib import Path

import pytest

import sessiond

PACKAGE = Path(sessiond.__file__).parent


def imported_by(source, modules):
    """Return the modules that a source imports anywhere, also in a function or for type checkers alone."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, ["sessiond" if node.level else "", node.module]))
            names += [f"{base}.{alias.name}" for alias in node.names]
    parts = [[*name.split("."), "__init__"] for name in names]
    return {name if name in modules else "__init__" for top, name, *_ in parts if top == "sessiond" and name != "_gen"}


def imports_in(directory):
    sources = {path.stem: path.read_text() for path in directory.glob("*.py")}
    return {name: imported_by(source, sources) for name, source in sources.items()}


def reached_from(module, imports):
    return imports[module].union(*(reached_from(other, imports) for other in imports[module]))


def test_there_is_no_cycle():
    graphlib.TopologicalSorter(imports_in(PACKAGE)).prepare()


def test_the_callers_side_needs_nothing_of_the_worker():
    imports = imports_in(PACKAGE)
    assert "_transport" in reached_from("_blocking", imports)
    assert not reached_from("_blocking", imports) & {"_batcher", "_claims", "_draft", "_runtimes", "_stage"}


@pytest.mark.parametrize(
    "source",
    [
        "from .a import A",
        "from . import a",
        "import sessiond.a",
        "from sessiond import A",
        "if TYPE_CHECKING:\n    from .a import A",
        "def later():\n    from sessiond.a import A",
    ],
)
def test_a_cycle_is_found(tmp_path, source):
    for name, text in {"__init__": "from .a import A", "a": "from .b import B", "b": source}.items():
        (tmp_path / f"{name}.py").write_text(text)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_in(tmp_path)).prepare()
