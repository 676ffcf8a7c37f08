"""Python's values in the form that the library takes."""
import json
import numbers
import os
from typing import Any, Mapping, Optional, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native, _rasterio, _sklearn, _xarray
from ._arrays import Array, Cards, DeviceArray
from ._errors import refuse
from ._result import Result

Path = Union[str, "os.PathLike[str]"]
Source = Union[Path, Sequence[Path], ArrayLike, Result, DeviceArray]
Header = Mapping[str, Any]

STORED_TYPES = frozenset(map(np.dtype, "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8 c8 c16".split()))


def paths_in(value: Any) -> list[Any]:
    """Empty unless it is one path or several."""
    if _rasterio.is_rasterio(value):
        return list(filter(None, [_rasterio.file_of(value)]))
    items = value if isinstance(value, (list, tuple)) else [value]
    return list(items) if all(isinstance(item, (str, os.PathLike)) for item in items) else []


def is_pyopencl(value: Any) -> bool:
    return any(each.__module__.startswith("pyopencl") for each in type(value).__mro__)


def cards_of(header: Header) -> Cards:
    """From FITS keywords, or from a rasterio profile."""
    if _rasterio.is_profile(header):
        place = _rasterio.place_cards(header.get("transform"), header.get("crs"))
        return place + cards_of({"NODATA": header.get("nodata")})
    plain = ((str(key).upper(), value.item() if isinstance(value, np.generic) else value)
             for key, value in header.items())
    return [(key, str(value) if isinstance(value, int) and abs(value) >> 63 else value) for key, value in plain
            if isinstance(value, (int, float, str)) and value == value]


def stored(value: Any, argument: str) -> NDArray[Any]:
    """In C order and a type that arrays can have here. Only an array that is not gets copied."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise refuse(argument, str(error)) from None
    if array.dtype.kind not in "biufc" or array.ndim == 0 or array.size == 0:
        raise refuse(argument, f"a file or an array of numbers is needed, and this is {array.dtype} {array.shape}")
    dtype: DTypeLike = array.dtype.newbyteorder("=")
    if dtype not in STORED_TYPES:
        dtype = {"b": "u1", "f": "f4" if array.itemsize < 4 else "f8", "c": "c16"}[array.dtype.kind]
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def contents_of(value: Any, argument: str) -> tuple[Any, Cards]:
    if isinstance(value, Result):
        value = value.main
    if isinstance(value, DeviceArray):
        value = value.get()
    if _xarray.is_xarray(value):
        return _xarray.contents_of(value, argument)
    if _rasterio.is_rasterio(value):
        return _rasterio.contents_of(value)
    if isinstance(value, (list, tuple)) and any(isinstance(item, np.ma.MaskedArray) for item in value):
        value = np.ma.stack(value)
    return value, value.cards if isinstance(value, Array) else []


def parts_of(value: Any, argument: str,
             header: Optional[Header] = None) -> tuple[NDArray[Any], Cards, Optional[NDArray[Any]]]:
    """The values, the cards, and where the values are valid."""
    value, cards = contents_of(value, argument)
    if header is not None:
        value, order = _rasterio.arranged(value, header) if _rasterio.is_profile(header) else (value, [])
        cards = cards + cards_of(header) + order
    masked = isinstance(value, np.ma.MaskedArray) and value.mask.any()
    return stored(value, argument), cards, stored(~value.mask, argument) if masked else None


def pyopencl_input(value: Any, argument: str, session: Optional[_native.Session],
                   header: Optional[Header]) -> _native.Input:
    value.finish()
    if value.queue:
        value.queue.finish()
    if not session or value.context.int_ptr != session.context:
        return _native.Input.of_array(*parts_of(value.get(), argument, header))
    if value.offset or not value.flags.c_contiguous or value.dtype not in STORED_TYPES:
        raise refuse(argument, "a PyOpenCL array must be a whole one, of plain numbers in C order")
    borrowed = _native.DeviceArray.borrowed(value.data.int_ptr, value.dtype.name, value.shape)
    return _native.Input.of_device(borrowed, cards_of(header or {}))


def input_of(value: Any, argument: str, session: Optional[_native.Session] = None,
             header: Optional[Header] = None) -> _native.Input:
    if type(value) is np.ndarray and header is None and value.dtype in STORED_TYPES and value.ndim and value.size:
        flags = value.flags
        if flags.c_contiguous and flags.aligned:
            return _native.Input.of_array(value, [], None)
    if isinstance(value, Result):
        value = value.main
    if (paths := paths_in(value)) and not (header and _rasterio.is_rasterio(value)):
        if header is not None:
            raise refuse("header", "a file has its own; to change it, pass what opticl.read gives")
        return _native.Input.of_texts(paths)
    if isinstance(value, DeviceArray) and value.session is session:
        return _native.Input.of_device(value.native, value.cards + cards_of(header or {}))
    if is_pyopencl(value):
        return pyopencl_input(value, argument, session, header)
    return _native.Input.of_array(*parts_of(value, argument, header))


def geojson_of(features: Any) -> bytes:
    """Of a GeoDataFrame or the like. Without a coordinate system it is in the raster's own."""
    crs = getattr(features, "crs", None)
    system = {"type": "name", "properties": {"name": crs.to_wkt() if crs else 'LOCAL_CS["raster"]'}}
    return json.dumps({**features.__geo_interface__, "crs": system}, default=str).encode()


def frozen(value: Any, argument: str) -> tuple[Any, ...]:
    """A parameter's value as a key, which later changes to an array or a file do not match."""
    if isinstance(value, (bool, np.bool_)):
        return "text", str(bool(value)).lower()
    if isinstance(value, numbers.Real):
        return "text", repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    if paths := paths_in(value):
        return "text", *map(os.fspath, paths)
    if _sklearn.is_estimator(value):
        value = np.frombuffer(_sklearn.model_of(value, argument), np.uint8)
    elif hasattr(type(value), "__geo_interface__"):
        value = np.frombuffer(geojson_of(value), np.uint8)
    values, cards, valid = parts_of(value.get() if is_pyopencl(value) else value, argument)
    return "array", values.tobytes(), values.dtype, values.shape, tuple(cards), valid is not None and valid.tobytes()


def thawed(key: tuple[Any, ...]) -> _native.Input:
    if key[0] == "text":
        return _native.Input.of_texts(key[1:])
    _, values, dtype, shape, cards, valid = key
    return _native.Input.of_array(np.frombuffer(values, dtype).reshape(shape), list(cards),
                                  np.frombuffer(valid, np.uint8).reshape(shape) if valid else None)


def layout_of(views: "int | tuple[int, int] | None" = None, shape: Optional[Sequence[int]] = None,
              dtype: DTypeLike = None, offset: int = 0, byte_order: Optional[str] = None,
              nodata: Optional[float] = None, stored_values: bool = False, bands: Optional[str] = None,
              allow_network: bool = False) -> _native.Layout:
    if shape is None and (dtype is not None or offset):
        raise refuse("shape", "`dtype` and `offset` are for raw files, which need it")
    if shape is not None and (not 2 <= len(shape) <= 4 or min(shape) < 1 or offset < 0):
        raise refuse("shape", "raw frames are ([T,] H, W[, C]), from an `offset` of 0 or more")
    if byte_order not in (None, "little", "big"):
        raise refuse("byte_order", "it is 'little' or 'big'")
    if bands not in (None, "first", "last"):
        raise refuse("bands", "it is 'first' or 'last'")
    raw = np.dtype(np.uint16 if dtype is None else dtype)
    big = byte_order == "big" if byte_order else True if raw.byteorder == ">" else None
    layout = _native.Layout.of((views, views) if isinstance(views, int) else views, shape, raw.name, offset, big)
    return layout.with_meaning(None if nodata is None else float(nodata), bool(stored_values),
                               None if bands is None else bands == "first", bool(allow_network))
