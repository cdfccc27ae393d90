"""Python's values as parameters: pairs of a type and a content, which the extension can read
without the GIL."""
import sys
from collections.abc import Iterable, Mapping, Set
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from shoal import _native
from shoal._values import EPOCH, Edge, Vertex

Encoded = tuple[int, Any]

NULL = (_native.OBJECT_NULL, None)
SECOND = timedelta(seconds=1)
MINUTE = timedelta(minutes=1)


def encode_datetime(value: datetime) -> Encoded:
    offset = value.utcoffset()
    shown = datetime(*value.timetuple()[:6])
    seconds = (shown - EPOCH - (offset or timedelta())) // SECOND
    nanoseconds = value.microsecond * 1000 + getattr(value, "nanosecond", 0)
    if offset is None:
        return _native.OBJECT_LOCAL_DATETIME, (seconds, nanoseconds, 0)
    return _native.OBJECT_DATETIME, (seconds, nanoseconds, offset // MINUTE)


def encode_numpy(value: Any) -> Encoded:
    """item() and tolist() would turn nanoseconds into plain integers."""
    if value.dtype.kind in "mV":
        raise TypeError(f"Shoal has no type for NumPy's {value.dtype}")
    if value.dtype.kind != "M":
        return encode(value.tolist())
    if value.ndim:
        return _native.OBJECT_LIST, tuple(map(encode, value))
    if value != value:
        return NULL
    whole = value.astype("datetime64[s]")
    nanoseconds = (value - whole).astype("timedelta64[ns]")
    return _native.OBJECT_LOCAL_DATETIME, (int(whole.astype(int)), int(nanoseconds.astype(int)), 0)


def is_of(value: object, package: str, *classes: str) -> bool:
    """isinstance() for the classes of a package, without importing it."""
    module = sys.modules.get(package)
    return bool(module) and isinstance(value, tuple(getattr(module, each) for each in classes))


def encode(value: Any) -> Encoded:
    if isinstance(value, bool):
        return _native.OBJECT_BOOL, value
    if isinstance(value, int):
        if -2**63 <= value < 2**63:
            return _native.OBJECT_INTEGER, int(value)
        return _native.OBJECT_BIG_INTEGER, str(Decimal(value))
    if isinstance(value, str):
        return _native.OBJECT_TEXT, value
    if isinstance(value, float):
        return _native.OBJECT_REAL, value
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return NULL
    if isinstance(value, Decimal):
        finite = value.is_finite()
        return (_native.OBJECT_DECIMAL, str(value)) if finite else encode(float(value))
    if isinstance(value, datetime):
        return encode_datetime(value)
    if isinstance(value, date):
        return _native.OBJECT_DATE, ((value - EPOCH.date()) // SECOND, 0, 0)
    if isinstance(value, UUID):
        return _native.OBJECT_UUID, str(value)
    if isinstance(value, (Vertex, Edge)):
        return encode(value.id)
    if is_of(value, "numpy", "generic", "ndarray"):
        return encode_numpy(value)
    if is_of(value, "pyarrow", "Scalar"):
        return encode(value.as_py())
    if isinstance(value, Mapping):
        return _native.OBJECT_MAP, tuple(encode(item) for pair in value.items() for item in pair)
    if isinstance(value, Set):  # In one order, whatever the seed of this rank's hashes.
        return _native.OBJECT_SET, tuple(sorted(map(encode, value), key=repr))

    is_table = len(getattr(value, "shape", ())) > 1
    if isinstance(value, Iterable) and not is_table and not isinstance(value, (bytes, bytearray)):
        return _native.OBJECT_LIST, tuple(map(encode, value))
    raise TypeError(f"Shoal has no type for {type(value).__name__}"
                    + "; pass one of its columns" * is_table)


def encode_all(parameters: Mapping[str, object]) -> list[tuple[str, Encoded]]:
    encoded = []
    for name, value in sorted(parameters.items()):
        try:
            encoded.append((name, encode(value)))
        except TypeError as error:
            raise TypeError(f'cannot bind "{name}": {error}') from None
    return encoded
