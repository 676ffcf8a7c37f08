import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import opticl

HAS = os.environ.get("OPTICL_HAS", "").split(",")
PROGRAM = shutil.which("opticl")
ON_WINDOWS = sys.platform == "win32"
needs_geo = pytest.mark.skipif("geo" not in HAS, reason="this package lacks GDAL")
windows_only = pytest.mark.skipif(not ON_WINDOWS, reason="this is not Windows")


def command(*words, status=0, given=b"", **variables):
    done = subprocess.run([PROGRAM, *map(str, words)], input=given, capture_output=True, env=os.environ | variables)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout if status == 0 else done.stderr.decode()


def picture():
    y, x = np.indices((40, 56))
    return np.dstack([4 * x, 6 * y, 2 * (x + y)]).astype("u1")


def test_every_algorithm_gives_its_known_answers():
    report = json.loads(command("verify", "--json"))
    assert report["passed"] and len(report["cases"]) > 50


@pytest.mark.parametrize("extension", ["npy", "fits", "tif", "png", "bmp", "ppm", "jpg"])
def test_files_with_names_in_any_script_come_back_whole(extension):
    folder = Path("Données 観測 снимки").absolute()
    np.save("in.npy", picture()[..., 0] if extension == "fits" else picture())
    command("crop", "in.npy", "-o", folder / f"ω 1.{extension}")
    assert os.listdir(folder) == [f"ω 1.{extension}"]
    command("crop", folder / f"ω 1.{extension}", "-o", "out.npy")
    for back in np.load("out.npy"), opticl.read(folder / f"ω 1.{extension}"):
        np.testing.assert_allclose(np.asarray(back, float), np.load("in.npy"), atol=5 if extension == "jpg" else 0)
    opticl.crop(picture()).save(folder / f"β.{extension}")
    assert (folder / f"β.{extension}").exists()


def test_errors_name_the_file_and_an_input_is_never_replaced():
    assert "観測.npy: there is no such file" in command("crop", "観測.npy", status=2)
    np.save("Frame.npy", picture())
    same_file = "FRAME.NPY" if ON_WINDOWS else "Frame.npy"
    assert "would be replaced" in command("crop", "Frame.npy", "-o", same_file, status=2)


def test_pipes_carry_any_byte():
    frames = np.arange(3 * 256).astype("u1").tobytes()
    assert command("crop", "-", "--shape", "16x16", "--dtype", "uint8", "-o", "-", given=frames) == frames


def test_a_batch_resumes():
    os.mkdir("in")
    for name in "ab":
        np.save(f"in/{name}.npy", picture())
    words = "crop", "--each", "in", "-o", "out/{name}.npy", "--resume"
    command(*words)
    stamp = os.stat("out/a.npy").st_mtime_ns
    np.save("in/b.npy", picture() // 2)
    command(*words)
    assert os.stat("out/a.npy").st_mtime_ns == stamp
    np.testing.assert_array_equal(np.load("out/b.npy"), picture() // 2)


def test_a_stopped_stream_keeps_its_frames():
    own_console = {"creationflags": subprocess.CREATE_NEW_CONSOLE} if ON_WINDOWS else {}
    with subprocess.Popen([PROGRAM, "crop", "-", "--shape", "16x16", "--dtype", "uint8", "-o", "frames.npy",
                           "--reports", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          bufsize=0, **own_console) as stream:
        stream.stdin.write(bytes(range(256)) * 8)
        stream.stdout.readline()
        press_control_c(stream)
        with pytest.raises(OSError):
            for _ in range(600):
                stream.stdin.write(bytes(range(256)))
                time.sleep(0.05)
    assert stream.returncode == 0
    assert os.listdir() == ["frames.npy"]
    assert (np.load("frames.npy").reshape(-1, 256) == np.arange(256)).all()


def press_control_c(process):
    if not ON_WINDOWS:
        return process.terminate()
    subprocess.run([sys.executable, "-c", "from ctypes import windll; system = windll.kernel32; system.FreeConsole();"
                    f"system.AttachConsole({process.pid}); system.SetConsoleCtrlHandler(None, True);"
                    "system.GenerateConsoleCtrlEvent(0, 0)"], check=True, capture_output=True, input=b"")


def test_kernels_are_kept_in_the_users_cache():
    np.save("in.npy", picture())
    cache = Path("my cache é").absolute()
    command("hull", "in.npy", OPTICL_CACHE_DIR="", XDG_CACHE_HOME=str(cache), LOCALAPPDATA=str(cache))
    assert list(cache.glob("opticl/*.bin"))


def test_a_report_holds_checks_and_times_and_compares():
    command("report", "hull", "--size", "tiny", "-o", "card.json")
    assert b"hull" in command("compare", "card.json", "card.json")
    assert json.loads(Path("card.json").read_text())["verify"][0]["passed"]


def test_the_command_that_pip_installs_runs():
    start = "import opticl_command; opticl_command.main()"
    pytest.importorskip("opticl_command")
    done = subprocess.run([sys.executable, "-c", start, "--version"], capture_output=True, input=b"", check=True)
    assert done.stdout.split()[-1].decode() == opticl.__version__


@pytest.mark.skipif(HAS != [""], reason="this package has more")
def test_what_is_absent_says_what_to_install():
    assert "opticl[geo]" in command("simulate", "land", "--size", 32, "-o", "land.tif", status=1)
    np.save("in.npy", np.array([picture()] * 2))
    assert "conda package" in command("crop", "in.npy", "--stream", "-o", "film.mp4", status=1)


@windows_only
def test_match_gives_linuxs_bits():
    folder = Path(__file__).parent
    pair = folder / "left.png", folder / "right.png"
    command("match", *pair, "-o", "own.npy")
    for found in np.load("own.npy"), np.asarray(opticl.match(*pair)):
        assert found.tobytes() == np.load(folder / "linux.npy").tobytes()


@windows_only
def test_plugins_and_wildcards():
    for band in range(3):
        np.save(f"b{band}.npy", picture()[..., band])
    assert json.loads(command("hull", "b*.npy", "--where", "b2 >= 120", "--json"))["count"] == 20 * 56
    plugin = Path(os.environ["OPTICL_TEST_PLUGIN"])
    assert b"threshold" in command("list", OPTICL_PLUGIN_PATH=f"C:\\nothing;{plugin.parent}")
    opticl.load_plugin(plugin)
    np.testing.assert_array_equal(np.asarray(opticl.threshold("b0.npy", level=50)) > 0, picture()[..., 0] > 50)


@needs_geo
def test_geotiffs_keep_their_place_and_polygons_train():
    command("simulate", "land", "--size", 96, "-o", "Земля.tif", "--save", "training=labels.tif")
    command("classify", "Земля.tif", "--training", "labels.tif", "-o", "classes.tif")
    scene, classes = opticl.read("Земля.tif"), opticl.read("classes.tif")
    assert "UTM" in classes.crs and (classes.crs, classes.transform) == (scene.crs, scene.transform)
    for name in "hulls.geojson", "hulls.gpkg":
        command("hull", "labels.tif", "--per-class", "-o", name)
        assert len(json.loads(command("classify", "Земля.tif", "--training", name, "--json"))["classes"]) > 1


@needs_geo
def test_geotagged_photographs_become_heights():
    command("simulate", "aerial", "--size", 256, "--photographs", 6, "--strips", 2, "--gps-noise", 1, "-o", "photos/")
    report = json.loads(command("dem", "photos", "-o", "dsm.tif", "--save", "ortho=ortho.tif", "--json"))
    assert report["coverage"] > 0.8
    assert "UTM" in opticl.read("dsm.tif").crs


@pytest.mark.skipif("modules" not in HAS, reason="this package lacks them")
def test_all_modules_are_there_and_video_works():
    found = {path.stem.removeprefix("libopticl-") for path in Path(sys.prefix, "lib").glob("libopticl-*.so")}
    assert found >= {"adjust", "faces", "geo", "hdf", "mpi", "screen", "video"}
    np.save("in.npy", np.array([picture()] * 4))
    command("crop", "in.npy", "--stream", "-o", "film.mp4")
    assert json.loads(command("saliency", "film.mp4", "--faces", "--json"))["frames"] == 4
