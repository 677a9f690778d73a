"""A short way to our own modules' bytecode, for the hook's process, which imports from one thread only.

The hook imports some ninety small modules, and Python's general way to each costs more than running it.
This goes straight to the file that Python would use. Whatever is missing or stale is left to Python.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from importlib.util import MAGIC_NUMBER
    from types import CodeType, ModuleType
else:
    from _frozen_importlib_external import MAGIC_NUMBER

_PACKAGE = __name__.partition(".")[0]
_CACHED = f"%s/__pycache__/%s.{sys.implementation.cache_tag}.pyc"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_HEADER_BYTES = 16
_MAX_BYTES = 1 << 16
_usual_import = builtins.__import__


def take_short_way() -> None:
    builtins.__import__ = _import


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    module = _module(name) if not level and name.partition(".")[0] == _PACKAGE else None
    if module and fromlist and all([_has(module, each) for each in fromlist]):
        return module
    return _usual_import(name, globals, locals, fromlist, level)


def _has(module: ModuleType, name: str) -> bool:
    contents = module.__dict__
    return name in contents or ("__path__" in contents and _module(f"{module.__name__}.{name}") is not None)


def _module(name: str) -> ModuleType | None:
    if name in sys.modules:
        return sys.modules[name]
    above, _, stem = name.rpartition(".")
    if not (parent := _module(above)) or name in sys.modules:  # A package may import its own modules.
        return sys.modules.get(name)
    module, folder = type(sys)(name), parent.__path__[0]
    if not (code := _code(module, folder, stem)):
        module.__path__ = [folder + os.sep + stem]
        if not (code := _code(module, module.__path__[0], "__init__")):
            return None
    module.__package__ = name if "__path__" in module.__dict__ else above
    sys.modules[name] = module
    try:
        exec(code, module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    setattr(parent, stem, module)
    return module


def _code(module: ModuleType, folder: str, stem: str) -> CodeType | None:
    module.__file__ = f"{folder}{os.sep}{stem}.py"
    try:
        status = os.stat(module.__file__)
        descriptor = os.open(_CACHED % (folder, stem), _READING)
        try:
            stored = os.read(descriptor, _MAX_BYTES)
        finally:
            os.close(descriptor)
        # PEP 552: no flags, then the source's time and size.
        stamp = int(status.st_mtime) << 32 | status.st_size << 64
        if stored[:_HEADER_BYTES] != MAGIC_NUMBER + stamp.to_bytes(12, "little"):
            return None
        code: CodeType = marshal.loads(memoryview(stored)[_HEADER_BYTES:])
    except (OSError, EOFError, ValueError, TypeError, OverflowError):
        return None
    return code
