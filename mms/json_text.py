"""pydantic_core's JSON reader and writer, which are two to four times as fast as Python's.

Importing that package also defines all its schemas, which would add a third to a hook's run. So
only its compiled module is loaded here. The package uses that same module if it is imported later,
as it is by the tools.
"""

import importlib.util
import sys
from importlib.machinery import PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["from_json", "to_json"]

_PACKAGE, _COMPILED = "pydantic_core", "pydantic_core._pydantic_core"


def _load() -> ModuleType:
    package = None if _COMPILED in sys.modules else importlib.util.find_spec(_PACKAGE)
    spec = package and PathFinder.find_spec(_COMPILED, package.submodule_search_locations)
    if not (spec and spec.loader):  # It is loaded already, or a release has moved it.
        return importlib.import_module(_PACKAGE)
    module = sys.modules[_COMPILED] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from pydantic_core import from_json, to_json
else:
    _module = _load()
    from_json, to_json = _module.from_json, _module.to_json
