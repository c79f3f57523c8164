"""The release number, from the VERSION file. importlib.metadata would slow every start."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the file inside the package; a checkout has it one folder up.
_HOME = _PACKAGE if (_PACKAGE / "VERSION").exists() else _PACKAGE.parent

VERSION = (_HOME / "VERSION").read_text(encoding="utf-8").strip()
