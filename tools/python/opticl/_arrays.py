"""Arrays that know their metadata."""
import math
from typing import Any, Optional

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native

Cards = list[tuple[str, "bool | int | float | str"]]

# GDAL's terms in the order of an affine matrix.
TRANSFORM_KEYS = [f"GEOTRAN{term}" for term in (1, 2, 0, 4, 5, 3)]


class Described:
    """Metadata as plain values, for astropy and rasterio."""

    cards: Cards = []
    shape: tuple[int, ...]
    dtype: Any

    @property
    def header(self) -> dict[str, Any]:
        """FITS keywords, as `astropy.io.fits.Header` and `astropy.wcs.WCS` take them."""
        return {key: value for key, value in self.cards if not (isinstance(value, float) and not math.isfinite(value))}

    @property
    def transform(self) -> Optional[tuple[float, ...]]:
        """The six terms of `rasterio.Affine`, if it has a place on the ground."""
        header = self.header
        return tuple(header[key] for key in TRANSFORM_KEYS) if TRANSFORM_KEYS[0] in header else None

    @property
    def crs(self) -> Optional[str]:
        """Its coordinate system, as WKT or a code."""
        return self.header.get("CRS")

    @property
    def profile(self) -> dict[str, Any]:
        """The arguments with which `rasterio.open` writes it, as (H, W[, bands]), to a GeoTIFF."""
        header = self.header
        nodata = header.get("NODATA1", math.nan if self.dtype.kind == "f" else None)
        return {"driver": "GTiff", "height": self.shape[0], "width": self.shape[1], "count": math.prod(self.shape[2:]),
                "dtype": self.dtype.name, "crs": self.crs, "transform": self.transform, "nodata": nodata}

    def to_xarray(self, name: Optional[str] = None) -> Any:
        """An `xarray.DataArray` with its coordinates and coordinate system, and any bands before y and x."""
        from ._xarray import data_array
        return data_array(np.asarray(self), self.header, self.transform, name)


class Array(np.ndarray[Any, Any], Described):  # type: ignore[misc]
    """A NumPy array with a header and a place. Whatever is computed or cut from it has neither."""

    __module__ = "opticl"

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array if array is self else np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return described, (np.asarray(self), self.cards)


def described(values: NDArray[Any], cards: Cards) -> Array:
    array = values.view(Array)
    array.cards = cards
    return array


class DeviceArray(Described):
    """An array in a device's memory. Any algorithm takes it, and `numpy.asarray` fetches it."""

    __module__ = "opticl"

    def __init__(self, session: _native.Session, native: _native.DeviceArray, cards: Cards) -> None:
        self.session, self.native, self.cards = session, native, cards
        self.shape, self.dtype = tuple(native.shape), np.dtype(native.dtype)

    def get(self) -> Array:
        """A copy in the host's memory."""
        return described(self.session.fetch(self.native), self.cards)

    def __array__(self, dtype: DTypeLike = None, copy: Optional[bool] = None) -> NDArray[Any]:
        return np.asarray(self.get(), dtype)

    def to_pyopencl(self, queue: Any = None) -> Any:
        """The same memory as a `pyopencl.array.Array`, by default with a new queue."""
        import pyopencl.array
        buffer = pyopencl.Buffer.from_int_ptr(self.session.disown(self.native))
        return pyopencl.array.Array(queue or queue_on(self.session), self.shape, self.dtype, data=buffer)

    def __repr__(self) -> str:
        return f"<opticl.DeviceArray {self.dtype} {self.shape}>"


def queue_on(session: _native.Session) -> Any:
    import pyopencl
    return pyopencl.CommandQueue(pyopencl.Context.from_int_ptr(session.context))
