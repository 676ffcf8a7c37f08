"""Nothing is overwritten, stale, skipped or fetched."""
import http.server
import json
import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
from astropy.io import fits
from numpy.testing import assert_array_equal
from osgeo import gdal

import opticl

ONES = np.ones((8, 8), "f4")


def run(*words, **options):
    return subprocess.run(["opticl", *map(str, words)], capture_output=True, text=True, **options)


def geotiff(name, values, crs="EPSG:32633"):
    with rasterio.open(name, "w", "GTiff", *values.shape[::-1], 1, crs, rasterio.Affine(1, 0, 5, 0, -1, 9),
                       "float32") as file:
        file.write(values, 1)


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name != ".made-by-opticl"}


@pytest.mark.parametrize("source, target", [("m.fits[SCI]", "m.fits"), ("outer.vrt", "tile.tif"),
                                            ("link.tif", "tile.tif"), ("tile.tif --mask m.fits[SCI]", "./m.fits")])
def test_an_output_never_replaces_a_file_that_was_read(source, target):
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(ONES, name="SCI")]).writeto("m.fits")
    geotiff("tile.tif", ONES)
    os.symlink("tile.tif", "link.tif")
    gdal.BuildVRT("inner.vrt", "tile.tif").FlushCache()
    gdal.BuildVRT("outer.vrt", "inner.vrt").FlushCache()
    before = files_in(".")
    done = run("hull", *source.split(), "--save", f"mask={target}")
    assert done.returncode == 2 and "would be replaced" in done.stderr
    assert files_in(".") == before


class Observatory:
    """Pictures with sidecars, darks and a parameter, each of which can change."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.sigma, self.environment = 1, dict(os.environ)
        os.mkdir("in")
        os.mkdir("darks")
        self.add_dark()
        for index in range(3):
            geotiff(f"in/{index}.tif", self.picture())

    def picture(self):
        return self.random.integers(0, 9, (8, 8)).astype("f4")

    def some_input(self):
        return self.random.choice(sorted(Path("in").glob("*.tif")))

    def rewrite_input(self):
        geotiff(self.some_input(), self.picture())

    def rewrite_input_and_its_date(self):
        path = self.some_input()
        before = path.stat()
        geotiff(path, self.picture())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def write_sidecar(self):
        band = f'<PAMRasterBand band="1"><NoDataValue>{self.random.integers(9)}</NoDataValue></PAMRasterBand>'
        Path(f"{self.some_input()}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")

    def remove_sidecars(self):
        for path in Path("in").glob("*.xml"):
            path.unlink()

    def add_dark(self):
        np.save(f"darks/{len(os.listdir('darks'))}.npy", self.picture())

    def rewrite_dark(self):
        np.save("darks/0.npy", self.picture())

    def change_parameter(self):
        self.sigma += 0.25

    def damage_output(self):
        Path("out", self.some_input().name).write_bytes(b"II*")

    def chain(self):
        return f"calibrate dark=darks ! blur sigma={self.sigma}"

    def batch(self, folder, *flags):
        done = run("run", self.chain(), "--each", "in", "-o", folder + "/{name}.tif", "--json", *flags,
                   env=self.environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


CHANGES = ["rewrite_input", "rewrite_input_and_its_date", "write_sidecar", "remove_sidecars", "add_dark",
           "rewrite_dark",
           "change_parameter", "damage_output"]


@pytest.mark.parametrize("seed", range(2))
def test_a_resumed_or_remembered_run_equals_a_fresh_one(seed):
    site = Observatory(seed)
    site.batch("out")
    for change in site.random.permutation(CHANGES):
        opticl.run(site.chain(), "in/0.tif")
        getattr(site, change)()
        site.batch("out", "--resume")
        site.batch("fresh")
        assert files_in("out") == files_in("fresh"), change
        assert_array_equal(opticl.run(site.chain(), "in/0.tif"), opticl.read("fresh/0.tif"), change)
        assert site.batch("out", "--resume")["skipped"] == 3, change


def test_resume_redoes_what_another_version_made():
    site = Observatory(0)
    site.batch("out")
    os.mkdir("other")
    version = opticl.__version__.encode() + b"\0"
    for library in Path(opticl.__path__[0]).parents[1].glob("libopticl*"):
        Path("other", library.name).write_bytes(library.read_bytes().replace(version, version[:-2] + b"x\0"))
    site.environment["LD_LIBRARY_PATH"] = str(Path("other").resolve())
    assert site.batch("out", "--resume")["done"] == 3
    os.remove("out/.made-by-opticl")
    assert site.batch("out", "--resume")["done"] == 3


def test_remembered_plans_see_a_part_change_and_hold_no_file():
    for side in 2, 5:
        with h5py.File("m.h5", "w") as file:
            file["mask"] = np.pad(ONES[:side, :side], (0, 8 - side))
        assert opticl.hull(ONES, mask="m.h5[mask]").report["count"] == side * side


def test_every_entry_of_a_folder_is_used_or_named(command, caplog):
    for index in range(3):
        opticl.write(f"night/light_{index}.npy", ONES * index)
    Path("night/notes.docx").write_text("clear")
    np.save("dark.npy", 0 * ONES)
    whole = command("calibrate", "night", "--dark", "dark.npy", "-o", "whole.npy")
    streamed = command("calibrate", "night", "--dark", "dark.npy", "-o", "streamed.npy", "--stream")
    each = command("crop", "--each", "night")
    assert whole["left_out"] == streamed["left_out"] == each["left_out"] == ["night/notes.docx"]
    assert_array_equal(np.load("whole.npy"), np.load("streamed.npy"))
    with caplog.at_level(logging.INFO):
        opticl.read("night", "frames")
    assert "notes.docx" in caplog.text
    for index in range(9):
        opticl.write(f"night/bias_{index}.npy", ONES)
    for flags in [], ["--stream"]:
        error = run("calibrate", "night", "--dark", "dark.npy", *flags).stderr
        assert "bias_0" in error and "light_0" in error


RECORDER = """
import os, signal, sys, time, numpy, opticl
signal.signal(signal.SIGINT, signal.default_int_handler)
how, where = sys.argv[1:]
def stop():
    os.kill(os.getpid(), getattr(signal, how)) if how.startswith("SIG") else open("no camera")
    time.sleep(1)
def camera():
    for index in range(999):
        if index == 5 and where == "source":
            time.sleep(0.5)
            stop()
        yield numpy.full((8, 8), index, "f4")
        time.sleep(0.02)
frames = opticl.stream("crop", camera(), output="out/frames.npy")
for result in frames:
    print(result.report["frame"], flush=True)
    if result.report["frame"] == 4 and where == "loop":
        stop()
"""


@pytest.mark.parametrize("where", ["source", "loop"])
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGHUP", "raise"])
def test_a_recording_is_saved_however_it_stops(how, where):
    done = subprocess.run(["env", "--default-signal", sys.executable, "-c", RECORDER, how, where], capture_output=True)
    assert done.returncode == (1 if how == "raise" else -getattr(signal, how)), done.stderr
    assert os.listdir("out") == ["frames.npy"]
    assert np.load("out/frames.npy")[:, 0, 0].tolist() == list(map(int, done.stdout.split())) != []


def test_a_later_run_clears_what_a_killed_one_left(command):
    words = ["opticl", "crop", "-", "--shape", "256x256", "--dtype", "uint8", "-o", "out/%d.npy", "--reports", "-"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdin.write(bytes(40 << 16))
        recorder.stdin.flush()
        for _ in range(30):
            recorder.stdout.readline()
        recorder.kill()
    assert len(os.listdir("out")) == 1
    np.save("a.npy", ONES)
    command("crop", "a.npy", "-o", "out/a.npy")
    assert os.listdir("out") == ["a.npy"]


def test_sidecars_go_with_their_file(command):
    geotiff("pole.tif", ONES, "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84")
    geotiff("plain.tif", ONES)
    command("crop", "pole.tif", "-o", "out/a.tif")
    assert rasterio.open("out/a.tif").crs == rasterio.open("pole.tif").crs
    gdal.Open("out/a.tif").BuildOverviews("NEAREST", [2])
    command("crop", "plain.tif", "-o", "out/a.tif")
    assert os.listdir("out") == ["a.tif"]


@pytest.fixture
def listener(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        do_HEAD = do_GET

        def log_message(self, *message):
            server.requests.append(self.path)

    for name in [name for name in os.environ if "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


SOURCE = '<VRTDataset rasterXSize="8" rasterYSize="8"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>' \
         "<SourceFilename>%s</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
FIELD = {"type": "Feature", "properties": {"class": 1},
         "geometry": {"type": "Polygon", "coordinates": [[[0, 0], [8, 0], [8, 8], [0, 0]]]}}
REACHING_FILES = {
    "raster VRT": ("crop file", SOURCE % "/vsicurl/URL/a.tif"),
    "bare address": ("crop file", SOURCE % "URL/a.tif"),
    "archive": ("crop file", SOURCE % "/vsizip//vsicurl/URL/a.zip/a.tif"),
    "vector VRT": ("classify a.npy --training file", '<OGRVRTDataSource><OGRVRTLayer name="a">'
                   "<SrcDataSource>URL/f.geojson</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"),
    "linked CRS": ("classify a.npy --training file", json.dumps({
        "type": "FeatureCollection", "features": [FIELD],
        "crs": {"type": "link", "properties": {"href": "URL/crs"}}})),
    "service": ("crop file", '<GDAL_WMS><Service name="TMS"><ServerUrl>URL/${z}/${x}/${y}.png</ServerUrl></Service>'
                "<DataWindow><UpperLeftX>0</UpperLeftX><UpperLeftY>8</UpperLeftY><LowerRightX>8</LowerRightX>"
                "<LowerRightY>0</LowerRightY><TileLevel>0</TileLevel><TileCountX>1</TileCountX>"
                "<TileCountY>1</TileCountY></DataWindow></GDAL_WMS>"),
    "pipeline": ("run file.json a.npy", json.dumps({
        "format": "opticl-pipeline", "version": 1, "inputs": ["a"],
        "steps": [{"algorithm": "calibrate", "parameters": {"dark": "/vsicurl/URL/d.tif"}}]})),
    "list": ("crop --each file.txt", "/vsicurl/URL/b.tif\n"),
}


@pytest.mark.parametrize("kind", REACHING_FILES)
def test_no_file_opens_a_connection_unless_that_is_allowed(kind, listener):
    words, text = REACHING_FILES[kind]
    np.save("a.npy", ONES)
    Path(next(word for word in words.split() if word.startswith("file"))).write_text(text.replace("URL", listener.url))
    run(*words.split())
    assert listener.requests == []
    run(*words.split(), "--allow-network")
    assert listener.requests != []


@pytest.mark.parametrize("script", ["opticl crop --each in$OMPI_COMM_WORLD_RANK -o 'out/{name}.npy'",
                                    "for i in 0 1; do opticl crop --each in$i -o 'out/{name}.npy' || exit; done"])
def test_ranks_make_every_output(script):
    for index in range(8):
        opticl.write(f"in{index % 2}/{index}.npy", ONES)
    launcher = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -np 2"
    subprocess.run([*launcher.split(), "sh", "-c", script], check=True, capture_output=True, timeout=100)
    assert len(files_in("out")) == 8


@pytest.mark.parametrize("words, shape", [("centroids", (40000, 40000)), ("radon", (32768, 32768)),
                                          ("speckle --diameter 1 --wavelength 700 --pixel-scale 0.05",
                                           (70000, 128, 128))])
def test_an_oversized_input_is_refused_from_its_header(words, shape):
    np.lib.format.open_memmap("large.npy", "w+", "u1", shape)
    process = subprocess.Popen(["opticl", *words.split(), "large.npy"], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 2 and usage.ru_maxrss < 600_000
