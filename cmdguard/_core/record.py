"""`NamedTuple` for the hot path.

Importing `typing` and generating a constructor for each of some sixty types would cost the hook more than
the analysis does. Type checkers see the real thing; at run time this stand-in builds the same tuples.
A module that uses it needs `from __future__ import annotations`.
"""

from __future__ import annotations

__all__ = ["TYPE_CHECKING", "NamedTuple"]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import NamedTuple
else:
    from _collections import _tuplegetter

    class _RecordType(type):
        def __new__(cls, name, bases, namespace):
            fields = tuple(namespace.get("__annotations__", ()))
            defaults = tuple(namespace[field] for field in fields if field in namespace)
            namespace.update(__slots__=(), __match_args__=fields, _fields=fields, _defaults=defaults)
            namespace.update({field: _tuplegetter(index, None) for index, field in enumerate(fields)})
            return super().__new__(cls, name, bases, namespace)

    class NamedTuple(tuple, metaclass=_RecordType):
        def __new__(cls, *values, **named):
            if missing := len(cls._fields) - len(values):
                if named:
                    required = missing - len(cls._defaults)
                    values += tuple(map(named.pop, cls._fields[len(values) :][: max(required, 0)]))
                    missing = len(cls._fields) - len(values)
                if not 0 <= missing <= len(cls._defaults):
                    raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
                values += cls._defaults[len(cls._defaults) - missing :]
            record = tuple.__new__(cls, values)
            return record._replace(**named) if named else record

        def _replace(self, **changes):
            values = list(self)
            for field, value in changes.items():
                values[self._fields.index(field)] = value
            return tuple.__new__(type(self), values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._asdict().items())})"
