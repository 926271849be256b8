"""JSON at the speed that corpora and vocabularies need. Loading a tokenizer needs none, so msgspec is imported late."""

from typing import Any


def _as_builtin(value: Any) -> Any:
    """msgspec takes neither NumPy's values nor subclasses of str and of the numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    for kind, convert in ((str, "".join), (int, int), (float, float)):
        if isinstance(value, kind):
            return convert(value)
    raise TypeError(f"JSON cannot hold {value!r:.80}")


def dumps(value: Any, *, pretty: bool = False, sort_keys: bool = False) -> bytes:
    from msgspec import json

    data = json.encode(value, enc_hook=_as_builtin, order="sorted" if sort_keys else None)
    return json.format(data, indent=2) if pretty else data


def loads(data: bytes | bytearray | str) -> Any:
    """Raises a ValueError for all that is not strict JSON."""
    from msgspec import json

    try:
        return json.decode(data)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def verbatim(data: bytes) -> object:
    """JSON that `dumps` copies as it is."""
    from msgspec import Raw

    return Raw(data)
