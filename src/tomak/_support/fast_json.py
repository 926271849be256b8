"""JSON at the speed that corpora and vocabularies need. Loading a tokenizer needs none, so msgspec is imported late."""

from typing import Any

_BUILTINS: dict[type, Any] = {str: "".join, int: int, float: float, list: list}


def as_builtin(value: Any) -> Any:
    """msgspec takes neither NumPy's values nor subclasses of Python's own. None if the value is neither."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return next((convert(value) for kind, convert in _BUILTINS.items() if isinstance(value, kind)), None)


def _as_json(value: Any) -> Any:
    if (builtin := as_builtin(value)) is None:
        raise TypeError(f"JSON cannot hold {value!r:.80}")
    return builtin


def dumps(value: Any, *, pretty: bool = False, sort_keys: bool = False) -> bytes:
    import msgspec

    data = msgspec.json.encode(value, enc_hook=_as_json, order="sorted" if sort_keys else None)
    return msgspec.json.format(data, indent=2) if pretty else data


def loads(data: bytes | bytearray | str) -> Any:
    """Raises a ValueError for all that is not strict JSON."""
    import msgspec

    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError as error:  # which older versions do not derive from ValueError
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def verbatim(data: bytes) -> object:
    """JSON that `dumps` copies as it is."""
    import msgspec

    return msgspec.Raw(data)
