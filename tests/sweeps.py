import pytest


def sampled(rows, every):
    """A table's rows as parameters. The default run takes one in `every`, and `-m sweep` the others."""
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    return [pytest.param(*row, marks=[pytest.mark.sweep] * bool(at % every)) for at, row in enumerate(rows)]
