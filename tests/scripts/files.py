#!/usr/bin/python3
"""files.py BUILD holds what opticl reads and writes against the libraries that people save their files with."""
import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from osgeo import gdal, osr
from PIL import Image

OPTICL = Path(sys.argv.pop(1)).resolve() / "opticl"
gdal.UseExceptions()
random = np.random.default_rng(1)


def opticl(*words, status=0, **options):
    done = subprocess.run([OPTICL, *words, "--json"], capture_output=True, text=True, **options)
    assert done.returncode == status, (words, done.stderr)
    return json.loads(done.stdout) if status == 0 else done.stderr


def result(*words):
    assert opticl(*words, "-o", "result.npy")["warnings"] == []
    return np.load("result.npy")


def values(dtype, shape):
    if np.dtype(dtype).kind == "f":
        return random.normal(size=shape).astype(dtype)
    return random.integers(max(np.iinfo(dtype).min, -2**23), min(np.iinfo(dtype).max, 2**23), shape, dtype)


def geotiff(name, array, nodata=None, west=500000, options=()):
    tifffile.imwrite("plain.tif", array)
    height, width = array.shape[:2]
    gdal.Translate(name, "plain.tif", outputSRS="EPSG:32633", noData=nodata, creationOptions=list(options),
                   outputBounds=[west, 4e6, west + 30 * width, 4e6 - 30 * height])


def ser(name, array):
    header = struct.pack("<7i", 0, 0, 0, *array.shape[::-1], 8, 1)
    Path(name).write_bytes(b"INDI-RECORDER\0" + header + bytes(136) + array.tobytes())


def hdf5(name, array):
    with h5py.File(name, "w") as file:
        file["group/pixels"] = array


def matlab_73(name, array):
    with h5py.File(name, "w", userblock_size=512) as file:
        file["pixels"] = array.T
        kind = {"float32": "single", "float64": "double"}.get(array.dtype.name, array.dtype.name)
        file["pixels"].attrs["MATLAB_class"] = np.bytes_(kind)
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def turned_tiff(name, array):
    tifffile.imwrite(name, np.rot90(array), extratags=[(274, "H", 1, 6)])


def turned_png(name, array):
    exif = Image.Exif()
    exif[274] = 8
    Image.fromarray(np.rot90(array, -1)).save(name, exif=exif)


ALL = "u1 i1 u2 i2 u4 i4 f4 f8".split()
# A name, a writer, the types that it stores, and whether it has colour.
FORMATS = [
    ("a.npy", np.save, ALL, True),
    ("swapped.npy", lambda name, a: np.save(name, np.asfortranarray(a.astype(a.dtype.newbyteorder(">")))), ALL, True),
    ("a.tif", tifffile.imwrite, ALL, False),
    ("tiled.TIFF", lambda name, a: tifffile.imwrite(name, a, tile=(16, 16), compression="zlib", byteorder=">"),
     ALL, False),
    ("turned.tif", turned_tiff, ["u1", "u2"], True),
    ("geo.tif", geotiff, ["u1", "u2", "i2", "i4", "f4", "f8"], False),
    ("a.fits", lambda name, a: fits.writeto(name, a, overwrite=True), ALL, False),
    ("a.png", lambda name, a: Image.fromarray(a).save(name), ["u1"], True),
    ("deep.png", lambda name, a: Image.fromarray(a).save(name), ["u2"], False),
    ("turned.png", turned_png, ["u1"], True),
    ("a png.tif", lambda name, a: Image.fromarray(a).save(name, "png"), ["u1"], True),
    ("a.ppm", lambda name, a: Image.fromarray(a).save(name), ["u1"], True),
    ("a.bmp", lambda name, a: Image.fromarray(a).save(name), ["u1"], True),
    ("a.h5", hdf5, ALL, True),
    ("a.mat", lambda name, a: scipy.io.savemat(name, {"pixels": a}), ALL, True),
    ("new.mat", matlab_73, ALL, True),
]


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp(" with a space")
        self.addCleanup(shutil.rmtree, folder)
        os.chdir(folder)

    def test_every_format_gives_one_array_to_every_way_in(self):
        for name, write, dtypes, has_colour in FORMATS:
            for dtype in random.permutation(dtypes)[:3]:
                colour = has_colour and random.random() < 0.5
                array = values(dtype, (*random.integers(17, 40, 2), *([3] if colour else [])))
                with self.subTest(name=name, dtype=dtype, shape=array.shape):
                    write(name, array)
                    np.testing.assert_array_equal(result("crop", name), array)
                    np.testing.assert_array_equal(result("run", "crop x=1 ! crop y=2", name), array[2:, 1:])
                    band = array[..., 0] if colour else array
                    level = float(np.sort(band, None)[-7:-5].astype("f8").mean())
                    opticl("hull", name, "--where", f"b1>{level}", "--save", "mask=mask.npy")
                    np.testing.assert_array_equal(np.load("mask.npy") > 0, band > level)

    def test_stacks_keep_the_axes_that_were_recorded(self):
        for shape, options in [((4, 20, 26), {}), ((2, 5, 20, 26), {}), ((5, 20, 26, 3), {"photometric": "rgb"}),
                               ((2, 5, 20, 26), {"imagej": True, "metadata": {"axes": "TZYX"}})]:
            array = values("u2", shape)
            tifffile.imwrite("a.tif", array, **options)
            np.testing.assert_array_equal(result("crop", "a.tif"), array)
        array = values("u2", (2, 3, 20, 26))
        tifffile.imwrite("a.tif", array, imagej=True, metadata={"axes": "ZCYX"})
        np.testing.assert_array_equal(result("crop", "a.tif"), np.moveaxis(array, 1, -1))

    def test_named_arrays_and_other_recorders(self):
        first, second = values("u1", (3, 3, 16, 20, 3)), values("u1", (20, 24))
        with h5py.File("a.h5", "w") as file:
            file["LF"], file["truth"] = first, second
        scipy.io.savemat("a.mat", {"LF": first, "truth": second}, do_compression=True)
        for name in "a.h5", "a.mat":
            np.testing.assert_array_equal(result("crop", name + "[LF]"), first)
            self.assertIn("truth", opticl("crop", name, status=2))
        ser("a.ser", second)
        np.testing.assert_array_equal(result("crop", "a.ser").squeeze(), second)

    def test_a_truncated_picture_is_refused_by_every_algorithm(self):
        for name in "a.jpg", "a.png", "a.tif":
            Image.fromarray(values("u1", (200, 200))).save(name)
            os.truncate(name, os.path.getsize(name) * 2 // 3)
            for algorithm in "crop", "hull", "saliency":
                self.assertIn("truncated", opticl(algorithm, name, status=2))

    def test_missing_values_are_never_blended_in(self):
        hole = np.zeros((20, 24), bool)
        hole[5:9, 6:12] = True
        for name, dtype, nodata in ("a.tif", "i2", -9999), ("b.tif", "f8", -np.finfo("f8").max), ("c.tif", "u1", 255):
            geotiff(name, np.where(hole, nodata, 7).astype(dtype), nodata)
        np.save("d.npy", np.where(hole, np.inf, 7))
        alpha = Image.fromarray(np.dstack([np.where(hole, 200, 7), ~hole * 255]).astype("u1"), "LA")
        alpha.save("e.png"), alpha.save("f.tif")
        geotiff("g.tif", np.where(hole, 200, 7).astype("u1"))
        masked = gdal.Open("g.tif", gdal.GA_Update)
        masked.CreateMaskBand(gdal.GMF_PER_DATASET)
        masked.GetRasterBand(1).GetMaskBand().WriteArray(~hole * np.uint8(255))
        del masked
        for name in "a.tif", "b.tif", "c.tif", "d.npy", "e.png", "f.tif", "g.tif":
            with self.subTest(name=name):
                np.testing.assert_allclose(result("blur", name), np.where(hole, np.nan, 7), 1e-5)
                for words in ("hull", name), ("run", "crop ! hull", name):
                    self.assertEqual(opticl(*words)["count"], (~hole).sum())
        opticl("blur", "a.tif", "-o", "out.tif")
        saved = gdal.Open("out.tif")
        np.testing.assert_array_equal(saved.GetRasterBand(1).GetMaskBand().ReadAsArray() == 0, hole)

    def test_a_georeference_follows_the_pixels_as_gdal_has_it(self):
        geotiff("a.tif", values("u2", (40, 60)))
        opticl("run", "crop x=7 y=4 width=30 height=20 ! scale size=5x45 ! blur", "a.tif", "-o", "ours.tif")
        ours = gdal.Open("ours.tif")
        theirs = gdal.Translate("b.tif", "a.tif", srcWin=[7, 4, 30, 20], width=45, height=5)
        np.testing.assert_allclose(ours.GetGeoTransform(), theirs.GetGeoTransform(), atol=1e-6)
        self.assertTrue(osr.SpatialReference(ours.GetProjection()).IsSame(theirs.GetSpatialRef()))
        geotiff("far.tif", values("u1", (40, 60)), west=600000)
        self.assertIn("other ground", opticl("hull", "a.tif", "--mask", "far.tif", status=2))

    def test_a_wcs_follows_the_pixels_as_astropy_has_it(self):
        sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 80., "CRVAL2": -5., "CRPIX1": 9.5, "CRPIX2": 30.}
        steps = {"CDELT1": -1e-3, "CDELT2": 2e-3}
        for form in [steps, {**steps, "CROTA2": 25.}, {**steps, "PC1_1": .8, "PC1_2": .6, "PC2_1": -.6, "PC2_2": .8},
                     {"CD1_1": -8e-4, "CD1_2": 6e-4, "CD2_1": 6e-4, "CD2_2": 8e-4}]:
            with self.subTest(form=form):
                header = fits.Header({**sky, **form})
                fits.writeto("a.fits", values("f4", (40, 60)), header, overwrite=True)
                opticl("run", "crop x=7 y=4 width=30 height=20 ! scale size=5x60", "a.fits", "-o", "b.fits")
                x, y = np.array([0, 59, 13]), np.array([0, 4, 2])
                np.testing.assert_allclose(
                    WCS(fits.getheader("b.fits")).pixel_to_world_values(x, y),
                    WCS(header).pixel_to_world_values(7 + (x + .5) / 2 - .5, 4 + (y + .5) * 4 - .5), atol=1e-9)

    def test_geojson_off_the_earth_gives_advice(self):
        tifffile.imwrite("plain.tif", np.ones((40, 40), "u1"))
        for crs in "+proj=geos +h=35785831", "+proj=eqc +R=3396190":
            gdal.Translate("a.tif", "plain.tif", outputSRS=crs, outputBounds=[-5.5e6, 5.5e6, 5.5e6, -5.5e6])
            self.assertIn(".gpkg", opticl("hull", "a.tif", "-o", "a.geojson", status=2))
            self.assertEqual(opticl("hull", "a.tif", "-o", "a.gpkg")["count"], 1600)

    def test_photographs_with_poses_keep_their_stored_pixels(self):
        opticl("simulate", "aerial", "--size", "128", "--photographs", "2", "-o", "project.epp")
        heights = result("dem", "project.epp")
        exif = Image.Exif()
        exif[274] = 6
        for name in "photo1.png", "photo2.png":
            Image.fromarray(np.array(Image.open(name))).save(name, exif=exif)
        np.testing.assert_array_equal(result("dem", "project.epp"), heights)

    def test_results_do_not_depend_on_the_scale(self):
        opticl("simulate", "wavefront", "--size", "12", "-o", "slopes.npy", "--save", "spots=spots.npy",
               "--save", "reference=flat.npy", "--fft", "pease")
        opticl("simulate", "pop-out", "--size", "128x160", "-o", "bars.npy")
        originals = {name: np.load(name).astype("f4") for name in ("slopes.npy", "spots.npy", "flat.npy", "bars.npy")}
        jobs = [(1, "wavefront", "slopes.npy"), (0, "saliency", "bars.npy"),
                (0, "centroids", "spots.npy", "--reference", "flat.npy", "--fft", "pease")]
        expected = {}
        for scale in 1, 1e-20, 1e20:
            for name, array in originals.items():
                np.save(name, array * np.float32(scale))
            for power, *words in jobs:
                with self.subTest(scale=scale, algorithm=words[0]):
                    found = result(*words).astype("f8") / scale**power
                    np.testing.assert_allclose(found, expected.setdefault(words[0], found), atol=0.01)

    def test_nothing_is_lost(self):
        os.mkdir("left"), os.mkdir("right")
        for name in "a%20b", "c":
            scene = values("u1", (64, 100))
            np.save("left/" + name, scene[:, :-4]), np.save("right/" + name, scene[:, 4:])
        items = opticl("match", "--each", "left", "right", "-o", "out/{name}.npy")["items"]
        self.assertEqual(items[1]["inputs"], ["left/c.npy", "right/c.npy"])
        self.assertEqual(sorted(os.listdir("out")), [".made-by-opticl", "a%20b.npy", "c.npy"])

        Path("p.json").write_text('{"format": "opticl-pipeline", "version": 1, "steps": [{"algorithm": "crop"}]}')
        self.assertIn("would be replaced", opticl("run", "p.json", "left/c.npy", "--trace", "p.json", status=2))

        np.save("long.npy", values("u1", (9, 64, 64))), np.save("short.npy", values("u1", (5, 64, 64)))
        opticl("crop", "long.npy", "-o", "plane_%02d.png")
        self.assertIn("plane_05.png", opticl("crop", "short.npy", "-o", "plane_%02d.png", status=2))

        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for name in "v.avi", "v.mkv", "v.mp4":
            opticl("crop", "long.npy", "--stream", "-o", name)
            whole = Path(name).read_bytes()
            opticl("crop", "long.npy", "--stream", "-o", name, status=1, preexec_fn=fill_the_disk)
            self.assertEqual(Path(name).read_bytes(), whole)


unittest.main()
