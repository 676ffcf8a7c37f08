"""What files say about their pixels, as the libraries that people save them with write it."""
import gzip
import json
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import rasterio
import tifffile
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

import opticl

STORED = Path(__file__).parents[1] / "released/0.2.0/stored"
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500000, 0, -30, 4e6)}
random = np.random.default_rng(2)


def raster(name, bands, driver="GTiff", **facts):
    with rasterio.open(name, "w", driver, *bands.shape[:0:-1], len(bands), dtype=bands.dtype, **PLACE) as file:
        file.write(bands)
        for key, value in facts.items():
            setattr(file, key, value)


@pytest.mark.parametrize("key, value", [
    ("ALPHA", 83.8), ("ALPHA", True), ("PALETTE", "heat"), ("WHITE", "balance"), ("CLASSES", "stars"), ("CRS", 3),
    ("LASTAXIS", 2), ("OVERVIEW", "none"), ("VERTICAL", 1.5), ("NODATA", "none")])
def test_a_users_card_means_nothing_and_travels(key, value, command):
    values = np.zeros((40, 50), "f4")
    values[5:25, 10:40] = 1
    fits.writeto("sky.fits", values, fits.Header({key: value}))
    assert command("hull", "sky.fits")["count"] == 600
    command("blur", "sky.fits", "-o", "soft.fits")
    assert fits.getheader("soft.fits")[key] == value


def test_no_header_value_aborts_the_process(command):
    fits.writeto("a.fits", np.ones((8, 8), "f4"), fits.Header({"SERIAL": 12345}))
    card = b"SERIAL  = " + b"9" * 29
    data = Path("a.fits").read_bytes()
    start = data.index(b"SERIAL")
    Path("a.fits").write_bytes(data[:start] + card.ljust(80) + data[start + 80:])
    assert command("crop", "a.fits", "-o", "b.fits")["shape"] == [8, 8]
    assert opticl.crop(np.ones((8, 8)), header={"SERIAL": 10**29}).main.header["SERIAL"] == str(10**29)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("name", ["sea.nc", "sea.h5", "sea"])
def test_netcdf_is_netcdf_under_any_name(name, kind):
    kelvin = np.ma.masked_array(280 + random.integers(0, 99, (2, 6, 8)) / 10)
    kelvin[0, 0, 0] = np.ma.masked
    with netCDF4.Dataset(name, "w", format=kind) as file:
        for axis, count, unit in ("lat", 6, "degrees_north"), ("lon", 8, "degrees_east"):
            file.createDimension(axis, count)
            file.createVariable(axis, "f8", axis)[:] = 10.5 + np.arange(count)
            file[axis].units = unit
        for variable, values in zip(["day", "night"], kelvin):
            file.createVariable(variable, "i2", ("lat", "lon"), fill_value=-999)
            file[variable].setncatts({"scale_factor": 0.1, "add_offset": 273.0})
            file[variable][:] = values
    north_up = kelvin.filled(np.nan)[:, ::-1]
    assert_allclose(opticl.read(name), np.moveaxis(north_up, 0, -1), 1e-6)
    day = opticl.read(name + "[day]")
    assert_allclose(day, north_up[0], 1e-6)
    assert day.transform == (1, 0, 10, 0, -1, 16) and rasterio.CRS.from_user_input(day.crs).is_geographic
    assert list(opticl.crop(name).to_xarray().band) == ["day", "night"]


def test_files_open_by_content():
    cube = random.random((6, 8, 10), "f4")
    with h5py.File("block.h5", "w", userblock_size=512) as file:
        file["cube"] = cube
    with h5py.File("complex.h5", "w") as file:
        file["field"] = cube + 2j
    with gzip.open("cube.npy.gz", "wb") as file:
        np.save(file, cube)
    raster("one.img", cube[:1], "ENVI")
    raster("one.tif", cube[:1])
    with zipfile.ZipFile("all.zip", "w") as file:
        file.write("one.tif")
    for name, truth in {"block.h5": cube, "complex.h5": cube + 2j, "cube.npy.gz": cube, "one.hdr": cube[0],
                        "/vsizip/all.zip/one.tif": cube[0]}.items():
        assert_array_equal(opticl.read(name), truth, name)


def test_scale_and_offset_are_applied_or_kept(command):
    counts = random.integers(1, 9000, (2, 20, 30), "u2")
    counts[:, 0, 0] = 0
    raster("a.tif", counts, scales=(1e-4, 2e-4), offsets=(-0.1, 0), nodata=0, descriptions=("red", "infrared"))
    physical = np.where(counts, counts * [[[1e-4]], [[2e-4]]] + [[[-0.1]], [[0]]], np.nan)
    assert_allclose(opticl.read("a.tif"), np.moveaxis(physical, 0, -1), atol=1e-6)
    assert command("hull", "a.tif", "--where", "b1 > 0.40005")["count"] == (physical[0] > 0.40005).sum()
    assert command("hull", "a.tif", "--where", "b1 > 5000", "--stored-values")["count"] == (counts[0] > 5000).sum()
    command("crop", "a.tif", "-o", "kept.tif")
    command("scale", "a.tif", "--factor", 1, "-o", "applied.tif")
    with rasterio.open("kept.tif") as kept, rasterio.open("applied.tif") as applied:
        assert_array_equal(kept.read(), counts)
        assert (kept.scales, kept.offsets, kept.nodata) == ((1e-4, 2e-4), (-0.1, 0), 0)
        assert_allclose(applied.read(), physical, atol=1e-6)
        assert applied.scales == (1, 1) and kept.descriptions == applied.descriptions == ("red", "infrared")


def test_a_crop_moves_the_rpcs(command):
    terms = [[0, 0, -1] + [0] * 17, [1] + [0] * 19, [0, 1] + [0] * 18]
    rpcs = rasterio.rpc.RPC(0, 100, 50, 0.1, terms[1], terms[0], 20, 20, 10, 0.1, terms[1], terms[2], 25, 25)
    with rasterio.open("a.tif", "w", "GTiff", 50, 40, 1, dtype="uint8", rpcs=rpcs) as file:
        file.write(np.ones((1, 40, 50), "u1"))
    command("crop", "a.tif", "--x", 7, "--y", 3, "-o", "b.tif")
    with rasterio.open("b.tif") as file:
        assert (file.rpcs.samp_off, file.rpcs.line_off, file.rpcs.lat_off) == (18, 17, 50)


def test_nodata_can_be_declared(command):
    values = np.full((20, 20), 7, "i2")
    values[:5] = -9999
    np.save("a.npy", values)
    assert command("hull", "a.npy", "--nodata", -9999)["count"] == 300
    soft = opticl.blur(values, layout={"nodata": -9999}).main
    assert np.isnan(soft[:5]).all() and np.allclose(soft[5:], 7)


def test_voxels_and_times_reach_the_outputs(command):
    stack = random.random((5, 16, 16), "f4")
    tifffile.imwrite("z.tif", stack, imagej=True, resolution=(4, 4),
                     metadata={"axes": "ZYX", "unit": "um", "spacing": 2})
    tifffile.imwrite("t.tif", stack, imagej=True, metadata={"axes": "TYX", "finterval": 0.25})
    command("scale", "z.tif", "--factor", 0.5, "-o", "half.tif")
    command("blur", "t.tif", "-o", "soft.tif")
    with tifffile.TiffFile("half.tif") as half, tifffile.TiffFile("soft.tif") as soft:
        assert half.imagej_metadata["spacing"] == 2 and np.divide(*half.pages[0].tags["XResolution"].value) == 2
        assert soft.imagej_metadata["finterval"] == 0.25


@pytest.mark.parametrize("level, spread", [(100, 3), (1000, 30), (37000, 300), (4096, 0)])
def test_a_ser_dark_is_little_endian(level, spread):
    dark = random.normal(level, spread, (6, 32, 32)).astype("<u2")
    header = b"LUCAM-RECORDER" + struct.pack("<7i", 0, 0, 0, 32, 32, 16, 6) + bytes(136)
    Path("dark.ser").write_bytes(header + dark.tobytes())
    assert_array_equal(opticl.read("dark.ser", "frames"), dark)


@pytest.mark.parametrize("options", [{}, {"imagej": True}])
def test_three_frames_are_a_series_where_one_is_wanted(options):
    frames = random.integers(0, 999, (3, 40, 50), "u2")
    tifffile.imwrite("three.tif", frames, **options)
    assert_array_equal(opticl.calibrate("three.tif", dark=np.zeros((40, 50), "f4")), frames)


def test_stacks_follow_their_axes():
    stack = random.integers(0, 999, (6, 2, 40, 40), "u2")
    tifffile.imwrite("two.ome.tif", stack, metadata={"axes": "TCYX"})
    assert_array_equal(opticl.read("two.ome.tif"), np.moveaxis(stack, 1, -1))
    tifffile.imwrite("long.tif", stack[:, 0], imagej=True, truncate=True)
    assert_array_equal(opticl.read("long.tif"), stack[:, 0])
    pages = random.integers(0, 999, (10000, 8, 8), "u2")
    tifffile.imwrite("many.tif", pages, photometric="minisblack", compression="zlib")
    assert_array_equal(opticl.read("many.tif"), pages)


@pytest.mark.parametrize("where, test", [
    ("b1 > 2459000.55", lambda a, b: a > 2459000.55), ("b1 - b2 >= 0.01", lambda a, b: a - b >= 0.01),
    ("b1 / b2 < 1", lambda a, b: a / b < 1), ("b1 * b2 > 6046683459000", lambda a, b: a * b > 6046683459000),
    ("abs(b2 - b1) + b1 <= b2", lambda a, b: abs(b - a) + a <= b), ("b1 == b2", lambda a, b: a == b)])
def test_float64_is_compared_exactly(where, test):
    dates = 2459000.5 + random.integers(-10, 10, (40, 50, 2)) / 100
    assert_array_equal(opticl.hull(dates, where=where, outputs=["mask"]).mask > 0, test(dates[..., 0], dates[..., 1]))


def test_fourier_slice_leaves_holes_out():
    views = np.full((5, 5, 32, 32), 100, "f4")
    views[:, :, 12:18, 12:18] = np.nan
    views[0, 0, :4] = np.nan
    plane = opticl.focal_stack(views, method="fourier-slice", disparities=(0, 1, 2)).main[0]
    assert_array_equal(np.isnan(plane), np.isnan(views[2, 2]))
    assert_allclose(plane[~np.isnan(plane)], 100, 0.01)


def test_a_dark_first_frame_does_not_turn_a_video_white(command):
    clip = random.random((10, 64, 64), "f4") * 1000
    clip[0] /= 1000
    np.save("clip.npy", clip)
    command("blur", "clip.npy", "--stream", "-o", "clip.mp4")
    assert (opticl.read("clip.mp4", "frames")[1:] > 250).mean() < 0.02


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="it needs the ffmpeg command")
@pytest.mark.parametrize("name", ["clip.mkv", "clip.ts", "clip.mp4"])
def test_a_video_keeps_its_times_and_its_pixels_shape(name, command):
    def probe(name):
        found = json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-of", "json", "-show_frames", name]))
        times = np.array([float(frame["best_effort_timestamp_time"]) for frame in found["frames"]])
        return times - times[0], found["frames"][0]["sample_aspect_ratio"]

    subprocess.check_call(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=64x48:r=25:d=1", "-vf",
                           "select='not(between(n,5,12))',setsar=4/3", "-fps_mode", "vfr", "-pix_fmt", "yuv420p",
                           "-c:v", "libx264", name])
    command("crop", name, "-o", "copy.mp4")
    assert_allclose(probe("copy.mp4")[0], probe(name)[0], atol=0.002)
    assert probe("copy.mp4")[1] == "4:3"


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="it needs the ffmpeg command")
@pytest.mark.parametrize("name, codec", [("clip.ts", "libx264"), ("clip.avi", "mjpeg")])
def test_frames_that_damage_took_from_a_video_are_warned_of(name, codec, command):
    subprocess.check_call(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=64x48:r=25:d=2", "-c:v", codec,
                           "-g", "10", name])
    assert command("crop", name)["warnings"] == []
    data = Path(name).read_bytes()
    middle = len(data) // 2
    Path(name).write_bytes(data[:middle] + bytes(3000) + data[middle + 3000:])
    report = command("crop", name)
    assert 40 < report["frames"] < 50 and "damaged" in report["warnings"][0]


def test_tables_may_have_columns_of_text():
    Path("a.csv").write_text('name,x,note,y\nA1,1.5,"good, clear",2\nB2,3,,4\n')
    assert opticl.read("a.csv", "table").tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("start", ["name,x,y\nA,about 1,2", "name,x,y\nA,,2", "A,nan,2"])
def test_a_damaged_first_row_is_no_title(start):
    Path("a.csv").write_text(start + "\nB,3,4\nC,5,6\n")
    with pytest.raises(opticl.InputError, match="line [12]"):
        opticl.read("a.csv", "table")


def test_coordinate_systems_are_compared_by_meaning(command):
    values = np.ones((1, 20, 20), "u1")
    raster("a.tif", values)
    raster("same.tif", values, crs=rasterio.CRS.from_proj4("+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +datum=WGS84"))
    raster("other.tif", values, crs=rasterio.CRS.from_epsg(32634))
    assert command("hull", "a.tif", "--mask", "same.tif")["count"] == 400
    with pytest.raises(opticl.InputError, match="32634"):
        opticl.hull("a.tif", mask="other.tif")


def test_files_of_the_last_release_keep_their_meaning(command):
    for name in "classes.fits", "kmeans.tif":
        command("crop", STORED / name, "-o", "copy.tif")
        with rasterio.open("copy.tif") as copy, rasterio.open(STORED / "kmeans.tif") as old:
            assert (copy.crs, copy.transform, copy.nodata) == (old.crs, old.transform, old.nodata)
            assert copy.colormap(1)[2] == old.colormap(1)[2]
            assert_array_equal(copy.read(), old.read())
    assert command("hull", STORED / "holes.fits")["count"] == 12
    assert opticl.scale(STORED / "bands.fits", factor=0.5).main.shape == (4, 4, 6)
