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

    _new = tuple.__new__

    class _RecordType(type):
        def __new__(cls, name, bases, namespace):
            fields = tuple(namespace.get("__annotations__", ()))
            required = len(fields) - sum(map(namespace.__contains__, fields))
            blank = tuple(map(namespace.get, fields))
            namespace.update(__slots__=(), __match_args__=fields, _fields=fields, _blank=blank)
            namespace["_counts"] = range(required, len(fields) + 1)  # Of the values that it takes.
            for index, field in enumerate(fields):
                namespace[field] = _tuplegetter(index, None)
            return super().__new__(cls, name, bases, namespace)

    class NamedTuple(tuple, metaclass=_RecordType):
        def __new__(cls, *values, **named):
            blank, count = cls._blank, len(values)
            if count == len(blank) and not named:
                return _new(cls, values)
            while named and count < cls._counts.start and cls._fields[count] in named:
                count += 1
            if count not in cls._counts:
                raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
            record = _new(cls, values + blank[len(values) :])
            return record._replace(**named) if named else record

        def _replace(self, **changes):
            values, fields = list(self), self._fields
            for field, value in changes.items():
                values[fields.index(field)] = value
            return _new(type(self), values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._asdict().items())})"
