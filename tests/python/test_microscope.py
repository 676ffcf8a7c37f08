"""Volumes finer than a lenslet."""
import os
from pathlib import Path

import numpy as np
import pytest

import opticl

ndimage = pytest.importorskip("scipy.ndimage")
signal = pytest.importorskip("scipy.signal")

DATA = Path(os.environ.get("OPTICL_TEST_DATA", "")) / "lightfield"
samples = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")
OPTICS = dict(na=0.5, magnification=20, pitch=125, wavelength=520, lenslet_focal_length=2.5)
PIXELS, FINER = 15, 3


def sensor_picture(side, point, depth, hexagonal=False):
    """By propagating the whole field, with the lenslets as a phase screen. `point` is x + iy in lenslets."""
    step, wavelength = 125 / PIXELS / FINER, 0.52
    y, x = (np.indices((side * PIXELS * FINER,) * 2) + 0.5) * step
    sines = np.array(np.meshgrid(*[wavelength * np.fft.fftfreq(len(x), step)] * 2))
    radius = np.hypot(*sines)
    cosine = np.sqrt(1 - np.minimum(radius * 20 / 1.33, 0.9)**2)
    place = 125 * point - step / 2 * (1 + 1j)
    phase = 1.33 * depth * (1 - cosine) - sines[0] * place.real - sines[1] * place.imag
    field = np.fft.ifft2((radius < 0.5 / 20) * np.exp(2j * np.pi * phase / wavelength))
    spacing = 125 * (3**0.5 / 2 if hexagonal else 1)
    rows = np.floor((y - 62.5) / spacing) + np.arange(2)[:, None, None]
    squares = ((x + hexagonal * rows * 62.5) % 125 - 62.5)**2 + (y - 62.5 - rows * spacing)**2
    field *= np.exp(-1j * np.pi * squares.min(0) / (wavelength * 2500))
    light = abs(np.fft.ifft2(np.fft.fft2(field) * np.exp(-1j * np.pi * 2500 * radius**2 / wavelength)))**2
    return (light / light.sum()).reshape(side * PIXELS, FINER, -1, FINER).sum((1, 3)).astype("f4")


def as_views(raw):
    return raw.reshape(len(raw) // PIXELS, PIXELS, -1, PIXELS).transpose(1, 3, 0, 2).copy()


def brightest(volume):
    return np.unravel_index(np.argmax(volume), np.shape(volume))


@pytest.mark.parametrize("plane", [0, 1, 3, 4])
def test_two_beads_within_a_lenslet_s_width_are_told_apart(plane):
    raw = sum(sensor_picture(15, complex(column + 0.5, 36.5) / 5, 20 * (plane - 2)) for column in (35, 38))
    result = opticl.deconvolve(as_views(raw), **OPTICS, depths=(-40, 40, 5), oversample=5)
    volume = np.asarray(result)
    assert result.report["model"] == "wave"
    assert volume[plane, 35:38, 34:40].sum() > 0.7 * volume.sum()
    assert volume[plane, 36, 36:38].max() < 0.5 * volume[plane, 36, [35, 38]].min()
    assert volume[plane, 36, 35] == pytest.approx(volume[plane, 36, 38], rel=0.25)


def test_an_even_sheet_in_the_focal_plane_shows_no_grid():
    v, u = np.mgrid[-7:8, -7:8]
    views = np.broadcast_to((np.hypot(u, v) < 7.5)[..., None, None], (15, 15, 16, 16)).astype("f4")
    sheet = np.asarray(opticl.deconvolve(views, **OPTICS, depths=(0, 0, 1), oversample=5))[0, 25:55, 25:55]
    assert sheet.std() < 0.05 * sheet.mean()


def test_a_hexagonal_array_keeps_its_lattice(command):
    y, x = np.indices((20 * PIXELS,) * 2) - 7
    rows = np.floor(y / (7.5 * 3**0.5)) + np.arange(2)[:, None, None]
    distance = np.hypot((x + 7.5 + 7.5 * rows) % 15 - 7.5, y - rows * 7.5 * 3**0.5).min(0)
    np.save("white.npy", np.exp(-(distance / 7.2)**8).astype("f4"))
    beads = {(0, 0): 7.5 + 7.5j, (4, 1): 7.5 + 14 / 3 + 7.5j + 13j / 3}
    np.save("raw.npy", sum(sensor_picture(20, point, 20 * (plane - 2), True) for (plane, _), point in beads.items()))
    command("lenslet", "raw.npy", "--like", "white.npy", "--keep-lattice", "-o", "views.fits")
    volume = np.asarray(opticl.deconvolve("views.fits", **OPTICS, depths=(-40, 40, 5)))
    first, second = (np.array(brightest(volume[plane])) for plane in (0, 4))
    assert abs(second - first - (13, 14)).max() <= 1
    for plane, (row, column) in (0, first), (4, second):
        assert volume[plane, row - 1:row + 2, column - 1:column + 2].sum() > 0.35 * volume.sum()


def test_strips_and_streams_give_the_same_volumes(command):
    tall = np.tile(as_views(sensor_picture(15, 7.2 + 7.8j, 20)), (1, 1, 16, 1))
    options = dict(OPTICS, depths=(-20, 20, 3), iterations=10)
    whole = np.asarray(opticl.deconvolve(tall, **options))
    flags = "na=0.5 magnification=20 pitch=125 wavelength=520 lenslet-focal-length=2.5 depths=-20:20:3 iterations=10"
    np.save("tall.npy", tall)
    report = command("deconvolve",
                     "tall.npy",
                     *("--" + flag for flag in flags.split()),
                     "--memory=16MiB",
                     "-o",
                     "v.npy")
    assert report["strips"] > 1
    assert abs(np.load("v.npy") - whole).max() < 0.02 * whole.max()
    raw = tall.transpose(2, 0, 3, 1).reshape(-1, 225)
    np.save("raw.npy", [raw, 2 * raw])
    command("run", f"lenslet pitch=15 ! deconvolve {flags}", "raw.npy", "--stream", "-o", "frame_%d.npy")
    assert np.allclose(np.load("frame_1.npy"), 2 * whole, atol=1e-3 * whole.max())


def test_a_measured_response_takes_the_model_s_place():
    psf = [[[sensor_picture(9, complex(column + 8.5, row + 8.5) / 2, depth) for column in range(2)] for row in range(2)]
           for depth in (-25, 25)]
    volume = np.asarray(opticl.deconvolve(as_views(sensor_picture(13, 5.75 + 6.25j, 25)), psf=np.array(psf)))
    assert volume[1, 12, 11] > 0.9 * volume.sum()


def test_a_fourier_microscope_s_picture_becomes_a_volume():
    psf = np.zeros((5, 129, 129), "f4")
    for plane, v, u in np.ndindex(5, 3, 3):
        psf[plane, 64 + (v - 1) * (38 + plane), 64 + (u - 1) * (38 + plane)] = 1
    psf = ndimage.gaussian_filter(psf, (0, 0.7, 0.7))
    truth = np.zeros((5, 129, 129), "f4")
    truth[1, 60, 70] = truth[4, 68, 55] = 1
    picture = sum(map(lambda plane, spots: signal.fftconvolve(plane, spots, "same"), truth, psf)).astype("f4")
    volume = np.asarray(opticl.deconvolve(picture, psf=psf, iterations=60))
    top, left = 64 - np.array(volume.shape[1:]) // 2
    assert volume[1, 60 - top, 70 - left] + volume[4, 68 - top, 55 - left] > 0.7 * volume.sum()


@samples
def test_pyolaf_s_picture_gives_its_beads_and_bars():
    # pyolaf's lenslets bend light as in the specimen's medium, and its voxels lie one further on than their light.
    optics = dict(OPTICS, lenslet_focal_length=2.5 / 1.33, sensor_distance=2.5)
    volume = opticl.deconvolve(as_views(np.load(DATA / "wave_optics/raw.npy")),
                               **optics, depths=(-50, 50, 5), oversample=5)
    truth = np.load(DATA / "wave_optics/truth.npy")
    assert np.corrcoef(np.asarray(volume)[:, :-1, :-1].flat, truth[:, 1:, 1:].flat)[0, 1] > 0.7
