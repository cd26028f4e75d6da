"""Values between an evaluator and a program: plain data and numpy arrays, and never code.

The engine passes the text on without reading it.
"""

import binascii
import json
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

_SCALARS = frozenset((type(None), bool, int, float, str))
_ARRAY_KINDS = "biufcUS"  # truth values, numbers and text


def dumps(value: Any) -> str:
    """Raises `TypeError` for what is not plain data."""
    return _ENCODER.encode(_tagged(value))


def loads(text: str) -> Any:
    return _DECODER.decode(text)


def _tagged(value: Any) -> Any:
    """JSON data, in which every object is one of `_READERS`' tags with its content."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list):
        return _items(value)
    if isinstance(value, tuple):
        return {"tuple": _items(value)}
    if numpy := sys.modules.get("numpy"):
        if isinstance(value, numpy.ndarray) and value.dtype.kind in _ARRAY_KINDS:
            return {"array": [value.dtype.str, value.shape, _base64(value.tobytes())]}
        if isinstance(value, numpy.generic) and not isinstance(value.item(), numpy.generic):
            return _tagged(value.item())
    match value:
        case dict():
            return {"dict": [_items(pair) for pair in value.items()]}
        case set() | frozenset():
            return {"set": _items(value)}
        case bytes():
            return {"bytes": _base64(value)}
        case complex():
            return {"complex": [value.real, value.imag]}
        case Fraction():
            return {"fraction": [value.numerator, value.denominator]}
    raise TypeError(f"a {type(value).__name__} is neither plain data nor an array of numbers")


def _items(values: Any) -> list[Any]:
    plain = _SCALARS.issuperset(map(type, values))
    return list(values) if plain else [_tagged(value) for value in values]


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _array(content: list[Any]) -> Any:
    import numpy

    dtype, shape, data = content
    if numpy.dtype(dtype).kind not in _ARRAY_KINDS:
        raise TypeError(f"an array of {dtype} is not plain data")
    return numpy.frombuffer(bytearray(binascii.a2b_base64(data)), dtype).reshape(shape)


_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "set": set,
    "array": _array,
    "bytes": binascii.a2b_base64,
    "complex": lambda parts: complex(*parts),
    "fraction": lambda parts: Fraction(int(parts[0]), int(parts[1])),
}


def _untagged(pairs: list[tuple[str, Any]]) -> Any:
    [(tag, content)] = pairs
    return _READERS[tag](content)


_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_DECODER = json.JSONDecoder(object_pairs_hook=_untagged)
