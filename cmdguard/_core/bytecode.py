"""A short way to our own modules' bytecode, for the hook's process.

The hook imports some ninety small modules, and Python's general search for each costs more than running it.
This goes straight to the file that Python would use. Whatever is missing or stale is left to Python.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from importlib.util import MAGIC_NUMBER
    from types import ModuleType
else:
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import MAGIC_NUMBER

_PREFIX = __name__.partition(".")[0] + "."
_CACHED = f"%s/__pycache__/%s.{sys.implementation.cache_tag}.pyc"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_HEADER_BYTES = 16
_MAX_BYTES = 1 << 16


def take_short_way() -> None:
    sys.meta_path.insert(0, _OwnModules())


class _OwnModules:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        parent, _, stem = name.rpartition(".")
        folder = sys.modules[parent].__path__[0]
        return self._spec(name, folder, stem) or self._spec(name, folder + os.sep + stem, "__init__")

    def _spec(self, name: str, folder: str, stem: str) -> ModuleSpec | None:
        source = f"{folder}{os.sep}{stem}.py"
        try:
            status = os.stat(source)
            descriptor = os.open(_CACHED % (folder, stem), _READING)
            try:
                stored = os.read(descriptor, _MAX_BYTES)
            finally:
                os.close(descriptor)
            # PEP 552: no flags, then the source's time and size.
            stamp = int(status.st_mtime) << 32 | status.st_size << 64
            if stored[:_HEADER_BYTES] != MAGIC_NUMBER + stamp.to_bytes(12, "little"):
                return None
            code = marshal.loads(memoryview(stored)[_HEADER_BYTES:])
        except (OSError, EOFError, ValueError, TypeError, OverflowError):
            return None
        spec = ModuleSpec(name, self, origin=source, loader_state=code)  # type: ignore[arg-type]
        if stem == "__init__":
            spec.submodule_search_locations = [folder]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__file__ = module.__spec__.origin
        exec(module.__spec__.loader_state, module.__dict__)
