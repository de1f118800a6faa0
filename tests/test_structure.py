"""What import-linter cannot hold: it sees folders, and not files or names."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import outsample

ROOT = Path(outsample.__file__).parent
TREES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in ROOT.rglob("*.py")
    if path.name != "__init__.py"
}


def imports(tree):
    found = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return [(node.module, alias.name) for node in found if node.module.startswith("outsample.") for alias in node.names]


def test_no_files_import_each_other_in_a_circle():
    graph = {
        name: {f"{module}.{thing}" if f"{module}.{thing}" in TREES else module for module, thing in imports(tree)}
        for name, tree in TREES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(TREES)


def test_no_file_imports_a_private_name():
    assert [(name, thing) for name, tree in TREES.items() for _, thing in imports(tree) if thing.startswith("_")] == []
