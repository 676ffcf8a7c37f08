"""Speckle imaging, on bursts whose screens come from the Kolmogorov covariance and share no code with the tables."""
import functools
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import opticl

ndimage = pytest.importorskip("scipy.ndimage")
slow = pytest.mark.skipif("OPTICL_SLOW_TESTS" not in os.environ, reason="its tables take minutes on a CPU")

SIDE, CUTOFF = 192, 0.35
OPTICS = dict(diameter=1, wavelength=706, pixel_scale=0.051, fft="pease")
Y, X = np.indices((SIDE, SIDE)) - SIDE // 2
RADIUS = np.hypot(X, Y)
PUPIL = RADIUS <= CUTOFF * SIDE / 2
PLACES = (X + 1j * Y)[PUPIL] / (CUTOFF * SIDE)
INNER = slice(32, -32), slice(32, -32)


@functools.cache
def covariance_root():
    """Of the phase less that of one point outside the pupil, for D / r0 = 1."""
    def structure(distance):
        return 6.88 * abs(distance) ** (5 / 3)
    own = structure(PLACES - 0.6)
    return np.linalg.cholesky((own[:, None] + own - structure(PLACES[:, None] - PLACES)) / 2)


def transfer_functions(d_over_r0, frames, seed=1, order=0, efficiency=0):
    phases = d_over_r0 ** (5 / 6) * covariance_root() @ np.random.default_rng(seed).normal(size=(len(PLACES), frames))
    modes = np.stack([PLACES.real ** (n - k) * PLACES.imag ** k for n in range(order + 1) for k in range(n + 1)], 1)
    waves = np.zeros((frames, SIDE, SIDE), complex)
    waves[:, PUPIL] = np.exp(1j * (phases - efficiency * modes @ np.linalg.lstsq(modes, phases, rcond=None)[0])).T
    transfers = np.fft.fft2(abs(np.fft.fft2(waves)) ** 2)
    return transfers / transfers[:, :1, :1]


def seen(scene, transfers):
    return np.fft.ifft2(np.fft.fft2(scene) * transfers).real.clip(0)


def observe(scene, transfers, seed=0):
    """The burst, and the scene in still air."""
    burst = np.random.default_rng(seed).poisson(seen(scene, transfers)).astype(np.float32)
    return burst, seen(scene, transfer_functions(0, 1))[0]


def granulation(seed=0):
    noise = np.random.default_rng(seed).normal(size=(SIDE, SIDE))
    fine, coarse = (ndimage.gaussian_filter(noise, sigma, mode="wrap") for sigma in (2.5, 9))
    cells = np.tanh(10 * (fine - coarse))
    return 2e4 * (1 + 0.12 * cells)


def likeness(image, truth):
    """The correlation and the ratio of contrasts, after the shift that fits best."""
    cross = np.fft.ifft2(np.fft.fft2(truth - truth.mean()) * np.fft.fft2(image - image.mean()).conj()).real
    start = (np.array(np.unravel_index(cross.argmax(), cross.shape)) + SIDE // 2) % SIDE - SIDE // 2
    moved = [ndimage.shift(image, start + np.array(step) / 2 - 0.5, mode="wrap")[INNER] for step in np.ndindex(3, 3)]
    inner = truth[INNER]
    return max((np.corrcoef(each.ravel(), inner.ravel())[0, 1], each.std() / inner.std()) for each in moved)


def test_r0_and_contrast_have_no_bias():
    found = []
    for seed in range(4):
        burst, truth = observe(granulation(seed), transfer_functions(10, 100, seed))
        result = opticl.speckle(burst, **OPTICS)
        found.append((result.report["d_over_r0"] / 10, *likeness(result.image, truth)))
    r0, correlation, contrast = np.mean(found, 0)
    assert abs(r0 - 1) < 0.05 and correlation > 0.97 and abs(contrast - 1) < 0.07


FALLS_SHORT = pytest.mark.xfail(strict=True, reason="its r0 comes out 9 % too large, and its contrast is 0.86")


@pytest.mark.parametrize("order, efficiency, d_over_r0, seed", [
    (5, 0.8, 7, 7), pytest.param(5, 0.8, 15, 15, marks=FALLS_SHORT), (5, 0.8, 15, 16), (5, 0.6, 10, 3),
    pytest.param(10, 1, 7, 7, marks=slow), pytest.param(10, 1, 15, 15, marks=slow)])
def test_adaptive_optics_give_the_true_contrast_from_their_modes_alone(order, efficiency, d_over_r0, seed):
    burst, truth = observe(granulation(), transfer_functions(d_over_r0, 100, seed, order, efficiency))
    for described in {}, dict(ao_efficiency=efficiency):
        result = opticl.speckle(burst, ao_modes=(order + 1) * (order + 2) // 2, **described, **OPTICS)
        assert abs(likeness(result.image, truth)[1] - 1) < 0.1
        assert abs(result.report["ao_efficiency"] - efficiency) < 0.07


@slow
def test_adaptive_optics_that_are_not_described_are_found():
    burst, truth = observe(granulation(), transfer_functions(15, 100, 15, 5, 0.8))
    result = opticl.speckle(burst, **OPTICS)
    assert result.report["ao_modes"] > 0 and abs(likeness(result.image, truth)[1] - 1) < 0.1


@slow
@pytest.mark.xfail(strict=True, reason="28 modes fit about as well, and are taken")
def test_the_number_of_corrected_modes_is_found():
    burst = observe(granulation(), transfer_functions(15, 100, 15, 5, 0.8))[0]
    assert opticl.speckle(burst, **OPTICS).report["ao_modes"] == 21


def test_efficiencies_come_from_any_table():
    fits = pytest.importorskip("astropy.io.fits")
    burst, values = observe(granulation(), transfer_functions(7, 20, 7, 5, 0.8))[0], np.full(21, 0.8)
    np.save("e.npy", values)
    fits.writeto("e.fits", values.astype("f4"))
    np.savetxt("e.csv", np.column_stack([np.arange(2, 22), values[1:]]), delimiter=",", header="mode,efficiency")
    expected = opticl.speckle(burst, ao_modes=21, ao_efficiency=0.8, **OPTICS).report["ao_efficiency"]
    for table in "e.npy", "e.fits", "e.csv", ",".join(["0.8"] * 21), list(values), values[:, None]:
        assert opticl.speckle(burst, ao_efficiency=table, **OPTICS).report["ao_efficiency"] == expected


@pytest.mark.parametrize("fault", ["rows", "columns", "gains", "fringes"])
def test_a_camera_s_noise_and_pattern_need_no_flat(fault):
    burst, truth = observe(granulation(), transfer_functions(10, 60))
    noise = np.random.default_rng(2).normal
    burst = {"rows": burst + noise(0, 60, (60, SIDE, 1)), "columns": burst * noise(1, 0.005, SIDE),
             "gains": burst * noise(1, 0.01, (SIDE, SIDE)),
             "fringes": burst * (1 + 0.005 * np.sin(0.7 * X + 0.5 * Y + X * Y / 2000))}[fault]
    assert likeness(opticl.speckle(burst.astype("f4"), **OPTICS).image, truth)[0] > 0.97


@pytest.mark.parametrize("codec", ["libx264 -crf 18", "mjpeg -q:v 4"])
def test_a_compressed_video_gets_no_false_spots(codec):
    planet = 1500 * (1 - (RADIUS / 66) ** 2).clip(0) ** 0.4 * (1 + 0.12 * np.sin(Y / 3.5 + X / 9))
    burst, truth = observe(planet, transfer_functions(10, 80))
    subprocess.run(f"ffmpeg -v error -f rawvideo -pix_fmt gray -s {SIDE}x{SIDE} -i - -c:v {codec} planet.mkv".split(),
                   input=(burst / 10).round().astype("u1").tobytes(), check=True)
    image = np.asarray(opticl.speckle("planet.mkv", grey=True, **OPTICS).image)
    errors = min((np.roll(image, np.array(step) - 3, (0, 1)) - truth / 10 for step in np.ndindex(7, 7)), key=np.std)
    assert errors.std() < 4.2 and abs(errors).max() < 25


def test_a_stack_needs_no_optics_and_masking_does_better():
    burst, truth = observe(granulation(), transfer_functions(10, 100))
    blind = opticl.speckle(burst, outputs=["mean"], fft="pease")
    assert blind.report["method"] == "stack" and "r0_m" not in blind.report
    stack, masking = (opticl.speckle(burst, method=method, **OPTICS).image for method in ("stack", "masking"))
    scores = [likeness(image, truth)[0] for image in (blind.mean, blind.image, stack, masking)]
    assert scores[0] + 0.1 < scores[1] and max(scores[1:3]) < scores[3]
    assert abs(likeness(stack, truth)[1] - 1) < 0.1


def test_chosen_frames_keep_the_contrast():
    burst, truth = observe(granulation(), transfer_functions(10, 400))
    assert abs(likeness(opticl.speckle(burst, keep=0.2, **OPTICS).image, truth)[1] - 1) < 0.1


def test_frames_that_repeat_count_once():
    burst, truth = observe(granulation(), np.repeat(transfer_functions(10, 20), 8, 0))
    result = opticl.speckle(burst, **OPTICS)
    assert 12 < result.report["independent_frames"] < 40 and abs(likeness(result.image, truth)[1] - 1) < 0.1


def test_field_rotation_is_found_and_removed():
    burst, truth = observe(granulation(), transfer_functions(10, 80))
    turning = [ndimage.rotate(frame, angle, reshape=False, mode="wrap")
               for frame, angle in zip(burst, np.linspace(4, -4, 80))]
    result = opticl.speckle(np.array(turning), **OPTICS)
    assert abs(result.report["rotation_deg"] - 8) < 0.5 and likeness(result.image, truth)[0] > 0.975


@slow
def test_a_correction_that_fades_is_followed():
    correction = dict(ao_modes=10, ao_efficiency=[0, 1, 1, *[0.9] * 7], ao_fade=150, ao_lock=(0, 64))
    scene = opticl.simulate.speckle(size=(128, 320), frames=60, d_over_r0=6, pixel_scale=0.07, fft="pease",
                                    **correction)
    image = opticl.speckle(scene, tile=64, fft="pease", **correction).image
    for left in 20, 130, 230:
        part = slice(24, -24), slice(left, left + 70)
        assert abs(image[part].std() / scene.truth[part].std() - 1) < 0.15


def test_an_umbra_and_the_sky_beyond_the_limb_keep_their_brightness():
    transfers = transfer_functions(10, 80)
    burst, truth = observe(granulation() * np.interp(RADIUS, [24, 30, 50, 56], [0.2, 0.75, 0.75, 1]), transfers)
    image = opticl.speckle(burst, **OPTICS).image
    assert abs(image - truth)[RADIUS < 16].mean() < 0.04 * 2e4 and abs(image.sum() / truth.sum() - 1) < 0.01
    burst, truth = observe(granulation() * np.interp(X, [-96, -90, 10, 14], [0, 1, 1, 0]) + 200, transfers)
    assert opticl.speckle(burst[:, :, 24:-24], **OPTICS).image.min() > -0.03 * 2e4


STARS = 2e5 * (RADIUS == 0) + 1e5 * ((X == 4) & (Y == 2))
PLANET = 3000 * (1 - (RADIUS / 35) ** 2).clip(0) ** 0.3 * (1 + 0.15 * np.sin(Y / 3))


@pytest.mark.parametrize("case", ["much sky", "drift", "bias frames first", "double star"])
def test_objects_on_sky(case):
    burst, truth = observe(STARS if case == "double star" else PLANET, transfer_functions(7, 100))
    burst = {"much sky": np.pad(burst, [(0, 0), (80, 80), (80, 80)]),
             "drift": np.array([np.roll(frame, i * 6 // 10 - 30, 1) for i, frame in enumerate(burst)]),
             "bias frames first": np.concatenate([0 * burst, 0 * burst[:50], burst])}.get(case, burst)
    result = opticl.speckle(np.random.default_rng(3).normal(burst + 100, 3).round().astype("u2"), **OPTICS)
    image = result.image - 100
    assert abs(result.report["d_over_r0"] / 7 - 1) < 0.15 and result.report["frames_used"] == 100
    assert image.min() > -0.03 * image.max() and abs(image.sum() / truth.sum() - 1) < 0.03


def test_a_narrow_band_is_restored_from_the_broad_one():
    transfers = transfer_functions(10, 100)
    narrow, truth = observe(granulation(8) / 20, transfers, 1)
    result = opticl.speckle(observe(granulation(), transfers)[0], narrow_band=narrow, outputs=["narrow_band"], **OPTICS)
    correlation, contrast = likeness(result.narrow_band, truth)
    assert correlation > 0.95 and abs(contrast - 1) < 0.15


def write_ser(path, frames, colour):
    header = struct.pack("<14s7i", b"LUCAM-RECORDER", 0, colour, 0, frames.shape[2], frames.shape[1],
                         8 * frames.itemsize, len(frames))
    Path(path).write_bytes(header.ljust(178, b"\0") + frames.tobytes())


@slow
def test_colour_is_restored_and_registered():
    burst, truth = observe(PLANET + 50, transfer_functions(6, 40))
    colour = np.stack([np.roll(burst, 3, 1), 2 * burst, np.roll(burst, -2, 2) / 2], -1).astype("u2")
    write_ser("rgb.ser", colour, 100)
    # At twice the sampling, so that each colour's own pixels are those of the grey burst.
    mosaic = colour[..., [[1, 0], [2, 1]]]
    write_ser("grbg.ser", mosaic.transpose(0, 1, 3, 2, 4).reshape(40, 2 * SIDE, -1), 9)
    for name, zoom in ("rgb.ser", 1), ("grbg.ser", 2):
        image = opticl.speckle(name, wavelengths=[706] * 3, **{**OPTICS, "pixel_scale": 0.051 / zoom}).image
        red, green, blue = np.moveaxis(image[::zoom, ::zoom] / [1, 2, 0.5], -1, 0)
        assert likeness(green, truth)[0] > 0.995
        assert max(abs(red - green).max(), abs(blue - green).max()) < 0.05 * truth.max()
    assert opticl.speckle("rgb.ser", grey=True, **OPTICS).image.shape == (SIDE, SIDE)


def test_the_sharpest_frames_are_picked_from_a_long_recording():
    frames = np.repeat(observe(PLANET / 16, transfer_functions(20, 50))[0][:, 32:-32, 32:-32], 30, 0)
    frames[7::50] = observe(PLANET / 16, transfer_functions(5, 30))[0][:, 32:-32, 32:-32]
    write_ser("long.ser", frames.clip(0, 255).astype("u1"), 0)
    report = opticl.speckle("long.ser", keep=0.02, **OPTICS).report
    assert report["frames_used"] == 30 and report["best_frame"] % 50 == 7 and report["d_over_r0"] < 6


def test_optics_come_from_a_capture_program_s_header_and_wrong_ones_are_warned_of():
    burst = observe(PLANET * 10, transfer_functions(5, 30))[0]
    header = dict(APTDIA=1000, FOCALLEN=206.265 * 3 / 0.051, XPIXSZ=3, WAVELNTH=706)
    assert opticl.speckle(burst, header=header, fft="pease").report["pixel_scale_arcsec"] == pytest.approx(0.051)
    with pytest.warns(opticl.ResultWarning, match="overshoots"):
        opticl.speckle(burst, r0=0.03, **OPTICS)
    with pytest.warns(opticl.ResultWarning) as heard:
        opticl.speckle(observe(STARS, transfer_functions(5, 30))[0], tile=64, **{**OPTICS, "diameter": 0.55})
    assert any("cutoff" in str(each.message) for each in heard)
