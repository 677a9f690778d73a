import pytest


def sampled(rows, every):
    """A table's rows as parameters. The default run takes one in `every`, and `-m sweep` the others."""
    return [pytest.param(*row, marks=[pytest.mark.sweep] * bool(at % every)) for at, row in enumerate(rows)]
