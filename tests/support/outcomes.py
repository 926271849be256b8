"""Makes one call on our object and on the reference library's, and compares what comes of it."""

import numpy as np
import pytest


def _plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    if isinstance(value, list):
        return list(map(_plain, value))
    if hasattr(value, "SerializeToString"):
        return value.text, [(each.piece, each.id, each.surface, each.begin, each.end) for each in value.pieces]
    return value


def assert_same_outcome(both, method, /, *arguments, **options):
    """Equal results, or an error that a program written for the reference would catch."""
    ours, theirs = (getattr(each, method) for each in both)
    try:
        expected = theirs(*arguments, **options)
    except Exception as error:
        with pytest.raises(type(error)):
            ours(*arguments, **options)
    else:
        assert _plain(ours(*arguments, **options)) == _plain(expected), (method, arguments, options)
