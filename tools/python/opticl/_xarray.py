"""xarray's dimensions, coordinates and attributes as cards, and back."""
from typing import Any, Mapping, Optional, Sequence

import numpy as np
from numpy.typing import NDArray

from ._arrays import Cards
from ._errors import refuse
from ._rasterio import band_cards, place_cards

AXIS_NAMES = {"X": ("x", "lon", "longitude", "easting", "rlon", "col", "column"),
              "Y": ("y", "lat", "latitude", "northing", "rlat", "row")}
BAND_NAMES = ("band", "bands", "channel", "channels", "c", "variable", "rgb", "colour", "color", "wavelength")
FILL_NAMES = ("_FillValue", "missing_value", "nodata")
# In pixels. Coordinates that were stored as float32 stray from their grid.
MOST_STRAY = 0.25
MOST_CHANNELS = 4


def is_xarray(value: Any) -> bool:
    return type(value).__module__.startswith("xarray")


def _dimension(array: Any, axis: str) -> Any:
    for name in array.dims:
        if str(name).lower() in AXIS_NAMES[axis] or array[name].attrs.get("axis") == axis:
            return name
    return None


def _crs(array: Any, x: Any) -> Any:
    stated = array.encoding.get("grid_mapping") or array.attrs.get("grid_mapping")
    for name in (stated, "spatial_ref", "crs"):
        facts = array.coords[name].attrs if name in array.coords else {}
        if wkt := facts.get("crs_wkt") or facts.get("spatial_ref"):
            return wkt
        if "grid_mapping_name" in facts:
            import pyproj
            return pyproj.CRS.from_cf(facts)
    is_longitude = str(x).lower() in ("lon", "longitude") or array[x].attrs.get("units") == "degrees_east"
    return array.attrs.get("crs") or ("EPSG:4326" if is_longitude else None)


def _transform(array: Any, y: Any, x: Any, argument: str) -> Optional[tuple[float, ...]]:
    """From the coordinates, since a stated transform is stale once the array has been sliced."""
    names = ("xc", "yc") if {"xc", "yc"} <= set(array.coords) else (x, y)
    rows, columns = array.sizes[y], array.sizes[x]
    if min(rows, columns) < 2 or not all(name in array.coords and array[name].dtype.kind in "iuf" for name in names):
        return None
    grids = [array[name].variable.set_dims({y: rows, x: columns}).values for name in names]
    along_row = np.array([grid[0] for grid in grids], float)
    along_column = np.array([grid[:, 0] for grid in grids], float)
    steps = []
    for places in (along_row, along_column):
        step = (places[:, -1] - places[:, 0]) / (places.shape[1] - 1)
        strays = places - np.linspace(places[:, 0], places[:, -1], places.shape[1], axis=1)
        if not np.hypot(*strays).max() < MOST_STRAY * np.hypot(*step):
            raise refuse(argument, f"its coordinates {y} and {x} are not evenly spaced; resample it, or drop them")
        steps.append(step)
    corner = along_row[:, 0] - (steps[0] + steps[1]) / 2
    return tuple(np.column_stack([*steps, corner]).ravel())


def _value_cards(number: int, name: Any, facts: Mapping[str, Any]) -> Cards:
    """Scales and fill values are among the attributes only while xarray has left them unapplied."""
    cards = band_cards(number, name, facts.get("units"), facts.get("scale_factor", 1), facts.get("add_offset", 0))
    fills = [np.ravel(facts[key])[0] for key in FILL_NAMES if facts.get(key) is not None]
    return cards + [(f"NODATA{number}", float(fill)) for fill in fills[:1] if not np.isnan(fill)]


def _band_names(array: Any, band: Any) -> Sequence[Any]:
    count = array.sizes.get(band, 1)
    if band is not None and array[band].dtype.kind in "UO":
        return [str(name) for name in array[band].values]
    names = np.atleast_1d(array.attrs.get("long_name", ())).tolist()
    return names if len(names) == count else [None] * count


def _time_cards(array: Any) -> Cards:
    times = array[array.dims[0]].values
    if times.dtype.kind not in "Mm":
        return []
    return [("OCLTIMES", ",".join(map(str, (times - times[0]) / np.timedelta64(1, "s"))))]


def _stacked(dataset: Any, argument: str) -> tuple[Any, list[Mapping[str, Any]]]:
    """A Dataset's variables as bands, and the attributes of each."""
    dataset = dataset.set_coords([name for name, each in dataset.data_vars.items() if each.ndim < 2])
    variables = list(dataset.data_vars.values())
    if len(variables) == 1:
        return variables[0], []
    if len({frozenset(each.dims) for each in variables}) != 1 or "band" in variables[0].dims:
        raise refuse(argument, f"its variables {list(dataset.data_vars)} are not the bands of one grid; pick one")
    array = dataset.to_array("band")
    array.attrs["grid_mapping"] = variables[0].encoding.get("grid_mapping") or variables[0].attrs.get("grid_mapping")
    return array, [each.attrs for each in variables]


def contents_of(array: Any, argument: str) -> tuple[NDArray[Any], Cards]:
    """The values as (..., H, W[, bands]), and their cards."""
    array, own_facts = _stacked(array, argument) if hasattr(array, "data_vars") else (array, [])
    band = next((name for name in array.dims if str(name).lower() in BAND_NAMES), None)
    cards: Cards = [("OCLBANDS", array.sizes.get(band, 1))]
    for index, name in enumerate(_band_names(array, band)):
        cards += _value_cards(index + 1, name, own_facts[index] if own_facts else array.attrs)
    y, x = _dimension(array, "Y"), _dimension(array, "X")
    if y is not None and x is not None:
        array = array.transpose(..., y, x)
        transform = _transform(array, y, x, argument)
        cards += place_cards(transform, _crs(array, x)) if transform else []
    if band is not None:
        array = array.transpose(..., band) if array.sizes[band] > 1 else array.squeeze(band)
    if array.ndim > 2 and (band in array.dims or x is not None):
        cards += [("LASTAXIS", "channels" if band in array.dims else "columns"), *_time_cards(array)]
    return array.values, cards


def _coordinates(transform: Sequence[float], crs: Optional[str], rows: int, columns: int) -> dict[str, Any]:
    a, b, c, d, e, f = transform
    x, y = np.arange(columns) + 0.5, np.arange(rows)[:, None] + 0.5
    reference = {"GeoTransform": " ".join(map(repr, (c, a, b, f, d, e)))}
    if crs:
        reference.update(crs_wkt=crs, spatial_ref=crs)
    if b == d == 0:
        return {"x": a * x + c, "y": e * y[:, 0] + f, "spatial_ref": ((), 0, reference)}
    return {"xc": (("y", "x"), a * x + b * y + c), "yc": (("y", "x"), d * x + e * y + f),
            "spatial_ref": ((), 0, reference)}


def _attributes(header: Mapping[str, Any]) -> dict[str, Any]:
    """Those that all bands share."""
    stems = {"units": "OCLBU", "scale_factor": "OCLBS", "add_offset": "OCLBO", "_FillValue": "NODATA"}
    stated = {name: {header.get(f"{stem}{number + 1}") for number in range(header.get("OCLBANDS", 1))}
              for name, stem in stems.items()}
    return {name: values.pop() for name, values in stated.items() if len(values) == 1 and None not in values}


def _times(header: Mapping[str, Any]) -> NDArray[Any]:
    """Since the first frame. The card is a list, or FIRST:LAST:COUNT."""
    text = header.get("OCLTIMES", "")
    numbers = [float(each) for each in text.replace(":", ",").split(",") if each]
    seconds = np.linspace(numbers[0], numbers[1], int(numbers[2])) if ":" in text else np.array(numbers)
    return np.round(seconds * 1e9).astype("m8[ns]")


def data_array(values: NDArray[Any], header: Mapping[str, Any], transform: Optional[Sequence[float]],
               name: Optional[str]) -> Any:
    import xarray
    if values.ndim < 2:
        return xarray.DataArray(values, name=name)
    stated = header.get("LASTAXIS")
    has_bands = values.ndim > 2 and (stated == "channels" or stated is None and values.shape[-1] <= MOST_CHANNELS)
    values = np.moveaxis(values, -1, -3) if has_bands else values
    inner = ["band"] * has_bands + ["y", "x"]
    outer = values.ndim - len(inner)
    count = values.shape[-3] if has_bands else 1
    coordinates = _coordinates(transform, header.get("CRS"), *values.shape[-2:]) if transform else {}
    if has_bands:
        names = [header.get(f"OCLBN{number + 1}") for number in range(count)]
        coordinates["band"] = names if all(names) else np.arange(1, count + 1)
    dimensions = {1: ["plane"], 2: ["v", "u"]}.get(outer, [f"axis_{axis}" for axis in range(outer)]) + inner
    if outer == 1 and len(times := _times(header)) == len(values):
        dimensions[0], coordinates["time"] = "time", times
    array = xarray.DataArray(values, coordinates, dimensions, name, _attributes(header))
    if transform:
        array.encoding["grid_mapping"] = "spatial_ref"
    return array
