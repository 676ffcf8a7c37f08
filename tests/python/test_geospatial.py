"""rasterio's and xarray's arrays, and results that travel between processes."""
import pickle
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray
from numpy.testing import assert_allclose, assert_array_equal

import opticl

BANDS = np.random.default_rng(3).integers(1, 9000, (6, 60, 80), "u2")
TRANSFORM = rasterio.Affine(30, 0, 500000, 0, -30, 4e6)
WHERE = "b4 > 3000"


def scene(transform=TRANSFORM, **facts):
    with rasterio.open("a.tif", "w", "GTiff", 80, 60, 6, "EPSG:32633", transform, "uint16") as file:
        file.write(BANDS)
        for key, value in facts.items():
            setattr(file, key, value)
    return rasterio.open("a.tif")


def mask_of(raster, where=WHERE, **more):
    return opticl.hull(raster, where=where, outputs=["mask"], **more).mask


def test_bands_may_come_first():
    profile = scene().profile
    for bands, header in (BANDS, None), (BANDS[:4], None), (BANDS[:5], profile), (BANDS.transpose(1, 2, 0), None):
        assert_array_equal(mask_of(bands, header=header) > 0, BANDS[3] > 3000)
    cube = BANDS[:, :6, :6]
    with pytest.raises(opticl.InputError, match="first or last"):
        mask_of(cube)
    assert_array_equal(mask_of(cube, layout={"bands": "first"}) > 0, cube[3] > 3000)
    assert_array_equal(mask_of(cube, layout={"bands": "last"}) > 0, cube[..., 3] > 3000)
    with pytest.raises(opticl.InputError, match="60 rows and 80 columns"):
        mask_of(BANDS[:, 30:], header=profile)


def test_an_open_dataset_brings_its_meaning():
    file = scene(scales=[0.5] * 6, nodata=BANDS[3, 0, 0])
    with rasterio.MemoryFile(Path("a.tif").read_bytes()) as memory, memory.open() as held:
        for dataset in file, held:
            mask = mask_of(dataset)
            assert_array_equal(mask > 0, (BANDS[3] > 6000) & (BANDS[3] != file.nodata))
            assert mask.transform == TRANSFORM[:6] and rasterio.CRS.from_user_input(mask.crs) == file.crs


@pytest.mark.parametrize("transform", [TRANSFORM, TRANSFORM * rasterio.Affine.rotation(20)])
@pytest.mark.parametrize("order", [("band", "y", "x"), ("x", "band", "y")])
def test_xarray_is_followed_by_its_names(order, transform):
    window = rioxarray.open_rasterio(scene(transform, scales=[0.5] * 6).name)[:, 10::2, 20:].transpose(*order)
    mask = mask_of(window)
    assert_array_equal(mask > 0, BANDS[3, 10::2, 20:] > 6000)
    expected = transform * rasterio.Affine(1, 0, 20, 0, 2, 9.5)
    assert_allclose(mask.transform, expected[:6], atol=1e-6)
    back = opticl.crop(window).to_xarray()
    assert back.dims == ("band", "y", "x") and back.rio.crs == "EPSG:32633" and back.scale_factor == 0.5
    assert_array_equal(back, BANDS[:, 10::2, 20:])
    assert_allclose(back.rio.transform()[:6], expected[:6], atol=1e-6)


def test_a_datasets_variables_are_bands():
    grid = {"lat": np.arange(60, dtype="f4") / 10 + 40.05, "lon": np.arange(80) / 10 + 5.05}
    data = xarray.Dataset({name: (("lat", "lon"), BANDS[i]) for i, name in enumerate("abcd")}, grid)
    mask = mask_of(data)
    assert_array_equal(mask > 0, BANDS[3] > 3000)
    assert mask.crs == "EPSG:4326" and mask.transform == pytest.approx((0.1, 0, 5, 0, 0.1, 40), abs=1e-5)
    days = np.array([0, 1, 2, 4, 8, 9], "m8[D]")
    series = xarray.DataArray(BANDS, {**grid, "time": np.datetime64("2020-01-01") + days}, ("time", "lat", "lon"))
    assert_array_equal(opticl.blur(series).to_xarray().time, days)
    with pytest.raises(opticl.InputError, match="evenly"):
        mask_of(data.isel(lon=[0, 1, 2, 9, 10]))


@pytest.mark.parametrize("make, name", [
    (lambda: opticl.hull(scene(), where=WHERE), "a.geojson"), (lambda: opticl.blur(scene()), "a.fits"),
    (lambda: opticl.simulate.aerial(size=64), "a.epp"), (lambda: opticl.simulate.pop_out(), "a.png")])
def test_a_result_can_be_pickled(make, name):
    result = make()
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert_array_equal(copy, result)
    assert (copy.report, copy.keys(), copy.main.header) == (result.report, result.keys(), result.main.header)
    result.save(f"first/{name}")
    copy.save(f"second/{name}")
    assert Path("first", name).read_bytes() == Path("second", name).read_bytes()


def test_a_pickled_result_leaves_the_device():
    assert_array_equal(pickle.loads(pickle.dumps(opticl.blur(BANDS, on_device=True))), opticl.blur(BANDS))
