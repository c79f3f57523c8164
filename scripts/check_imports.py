"""Fail if an import points up the layers, or reaches a library that its layer must not know."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "__main__",
    "cli",
    "transports",
    "auth",
    "protocol",
    "api",
    "store",
    "formats",
    "briefing",
    "graph",
    "search",
    "database",
    "ui",
    "times",
    "wording",
    "limits",
    "errors",
    "version",
    "__init__",
]
CONCURRENCY_AND_MCP = ("trio", "hypercorn", "mcp_types")
MEMORY = ("mms.api", "mms.store", "mms.formats", "mms.graph", "mms.search")
FORBIDDEN = {
    "conformance": ("mms",),
    "transports": MEMORY,
    "protocol": MEMORY,
    "formats": CONCURRENCY_AND_MCP,
    "briefing": CONCURRENCY_AND_MCP,
    "graph": CONCURRENCY_AND_MCP,
    "search": CONCURRENCY_AND_MCP,
    "database": CONCURRENCY_AND_MCP,
}


def imports(path: Path, package: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield node.lineno, ".".join(filter(None, [*parent, node.module, alias.name]))


def violations(root: Path) -> Iterator[str]:
    for path in sorted([*root.glob("mms/**/*.py"), *root.glob("conformance/**/*.py")]):
        relative = path.relative_to(root)
        parts = relative.with_suffix("").parts
        layer = parts[1] if parts[0] == "mms" else parts[0]
        if layer not in (*LAYERS, "conformance"):
            yield f"{relative}: {layer} has no place in LAYERS"
            continue
        above = LAYERS[: LAYERS.index(layer)] if layer in LAYERS else []
        barred = ["mcp", *FORBIDDEN.get(layer, ()), *(f"mms.{name}" for name in above)]
        for line, module in imports(path, parts[:-1]):
            if any(f"{module}.".startswith(f"{name}.") for name in barred):
                yield f"{relative}:{line}: {layer} may not import {module}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or None)
