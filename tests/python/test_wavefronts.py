"""Shack-Hartmann frames from HCIPy's physical optics, which share nothing with opticl."""
import functools

import numpy as np
import pytest

import opticl

hcipy = pytest.importorskip("hcipy", reason="skipped: HCIPy is not installed")
ndimage = pytest.importorskip("scipy.ndimage")

LENSLETS, PIXELS, FINER = 19, 12, 2
PITCH, WAVELENGTH = 300e-6, 700e-9
# It makes spots two pixels wide.
FOCAL_LENGTH = 2.26 * PITCH**2 / PIXELS / WAVELENGTH
OPTICS = dict(focal_length=1e3 * FOCAL_LENGTH, pixel_size=1e6 * PITCH / PIXELS)
GRID = hcipy.make_pupil_grid(LENSLETS * PIXELS * FINER, LENSLETS * PITCH)
MIDDLE = (LENSLETS - 1) / 2


@functools.cache
def sensor():
    centres = hcipy.make_pupil_grid(LENSLETS, LENSLETS * PITCH)
    return hcipy.ShackHartmannWavefrontSensorOptics(GRID, hcipy.MicroLensArray(GRID, centres, FOCAL_LENGTH))


class Telescope:
    """Its radius and centre are in lenslets."""

    def __init__(self, radius=8, centre=(0, 0), obscuration=0, spiders=0):
        diameter, grid = 2 * radius * PITCH, GRID.shifted(-PITCH * np.array(centre, float))
        self.pupil = hcipy.make_obstructed_circular_aperture(diameter, obscuration, spiders, 0.15 * PITCH)(grid)
        self.modes = np.array([hcipy.zernike_noll(j, diameter, grid, radial_cutoff=False) for j in range(1, 22)])

    def frame(self, nanometres=(0,), photons=None, seed=0):
        phase = 2e-9 * np.pi / WAVELENGTH * (np.array(nanometres) @ self.modes[:len(nanometres)])
        light = sensor()(hcipy.Wavefront(hcipy.Field(self.pupil * np.exp(1j * phase), GRID), WAVELENGTH)).intensity
        light = np.asarray(light).reshape(-1, FINER, LENSLETS * PIXELS, FINER).mean((1, 3)) / PIXELS**2
        if photons is None:
            return (1e5 * light).astype("f4")
        rng = np.random.default_rng(seed)
        return (rng.poisson(photons * light) + rng.normal(100, 3, light.shape)).astype("f4")


def aberration(seed):
    terms = np.random.default_rng(seed).normal(size=20) / np.arange(2, 22)**0.5
    return np.r_[0, 300 * terms / np.linalg.norm(terms)]


def fitted(frame, reference, terms=21, **options):
    return opticl.wavefront(opticl.centroids(frame, reference=reference), zernike=terms, **OPTICS, **options).report


def looped(frame, reference, terms=21, **options):
    return opticl.loop(frame, reference=reference, zernike=terms, **OPTICS, **options)


@pytest.mark.parametrize("shape", [{}, dict(radius=7.7, centre=(0.4, -0.7)),
                                   dict(radius=8.2, centre=(-0.3, 0.2), obscuration=0.3, spiders=4)])
@pytest.mark.parametrize("lamp", [False, True])
def test_twenty_terms_come_within_25_nm_on_a_half_lit_rim(shape, lamp):
    telescope, truth = Telescope(**shape), aberration(len(shape))
    frame, reference = telescope.frame(truth), (Telescope(99) if lamp else telescope).frame()
    report, loop = fitted(frame, reference), looped(frame, reference)
    for figures, terms in (report, report["zernike"]), (loop.report, np.asarray(loop)):
        assert figures["pupil_radius"] == pytest.approx(shape.get("radius", 8), abs=0.1)
        assert np.linalg.norm(terms[1:] - truth[1:]) < 25
    if lamp:
        assert report["pupil_centre"] == pytest.approx(MIDDLE + np.array(shape.get("centre", (0, 0))), abs=0.1)


@pytest.mark.parametrize("pixels", [0.02, 0.1, 0.3, 0.5, 1.2])
@pytest.mark.parametrize("offset", [0, 0.25, 0.5])
def test_small_shifts_have_their_true_size(pixels, offset):
    telescope, per_pixel = Telescope(), 1e9 * 4 * PITCH * PITCH / PIXELS / FOCAL_LENGTH
    reference, frame = (telescope.frame([0, per_pixel * shift]) for shift in (offset, offset + pixels))
    for tilt in fitted(frame, reference, 3)["zernike"][1], np.asarray(looped(frame, reference, 3))[1]:
        assert tilt == pytest.approx(per_pixel * pixels, rel=0.05)


def test_a_small_pupil_within_a_lamp_s_light_has_lost_nothing():
    frame, lamp = Telescope(4.6).frame([0, 100]), Telescope(99).frame()
    assert fitted(frame, lamp, 3)["zernike"][1] == pytest.approx(100, rel=0.05)
    assert np.asarray(looped(frame, lamp, 3))[1] == pytest.approx(100, rel=0.05)


def test_a_faint_star_keeps_its_spots_and_its_errors_are_known():
    telescope, truth = Telescope(obscuration=0.3), aberration(5) / 2
    reference = telescope.frame(photons=1e6)
    frames = np.array([telescope.frame(truth, 1000, seed) for seed in range(24)])
    report, loop = fitted(frames, reference), looped(frames, reference)
    for terms, errors in (report["zernike"], report["zernike_errors"][-1]), (loop, loop.report["zernike_errors"]):
        terms = np.asarray(terms)[:, 1:]
        assert np.linalg.norm(terms.mean(0) - truth[1:]) < 15
        assert 0.7 < np.linalg.norm(errors) / np.linalg.norm(terms.std(0)) < 1.5


def test_a_loop_closes_on_a_faint_star():
    telescope, truth = Telescope(), aberration(6)
    loop = opticl.plan(
        "loop",
        telescope.frame(),
        reference=telescope.frame(
            photons=1e6),
        zernike=21,
        gain=0.4,
        **OPTICS)
    commands = np.zeros(21)
    for step in range(16):
        commands = np.array(loop(telescope.frame(truth + commands, 1000, step)))
    assert np.linalg.norm(truth + commands) < 10


def test_a_lost_spot_takes_its_neighbours_shift():
    telescope = Telescope()
    frame = telescope.frame([0, 500, 0, 200])
    whole = np.asarray(looped(frame, telescope.frame()))
    for row, column in (4, 6), (9, 13), (12, 5), (14, 10):
        frame[row * PIXELS:(row + 1) * PIXELS, column * PIXELS:(column + 1) * PIXELS] = 0
    result = looped(frame, telescope.frame())
    assert result.report["lost_spots"] == 4 and np.linalg.norm(result - whole) < 1


def test_a_frame_with_overscan_fits_its_reference():
    telescope = Telescope()
    frame, reference = telescope.frame(aberration(1)), telescope.frame()
    expected = opticl.centroids(frame, reference=reference)
    wide = np.pad(frame, [(0, 4), (7, 9)], constant_values=-20)
    for found in (opticl.centroids(wide, reference=reference, header={"DATASEC": "[8:235,1:228]"}),
                  opticl.centroids(wide[:, 7:], reference=reference)):
        assert np.allclose(found, expected, atol=0.01, equal_nan=True)


def test_known_terms_are_subtracted_and_each_mode_has_its_gain():
    telescope, known = Telescope(), [0, 0, 0, 150, 0, -80]
    frame, reference = telescope.frame([0, 0, 0, 150, 60, -80]), telescope.frame()
    report = fitted(frame, reference, 6, subtract=known)
    assert report["zernike"][1:] == pytest.approx([0, 0, 0, 60, 0], abs=6)
    assert report["rms"] == pytest.approx(60, rel=0.15)
    assert np.asarray(looped(frame, reference, 6, subtract=known))[1:] == pytest.approx([0, 0, 0, 60, 0], abs=6)
    commands = looped(frame, reference, 6, gain=0.5, mode_gains=[1, 1, 1, 0.2, 1, 0])
    assert np.asarray(commands)[3:] == pytest.approx([-15, -30, 0], abs=2)


def test_the_reference_is_centred_on_a_pupil_that_has_moved():
    # The reference's own aberration belongs to the sensor's optics, and so moves with the pupil.
    own = [0] * 10 + [60]
    frame, reference = Telescope(5, (3, -2)).frame(own), Telescope(5.6).frame(np.array(own) * (5.6 / 5)**4)
    slopes = opticl.centroids(frame, reference=reference, centre_reference=True)
    assert abs(np.nanmean(slopes, (1, 2))).max() < 1e-4
    assert np.linalg.norm(opticl.wavefront(slopes, zernike=11, **OPTICS).report["zernike"][6:]) < 10


def granules(side, seed=0):
    noise = np.random.default_rng(seed).normal(size=(side, side))
    return 1 + ndimage.gaussian_filter(noise, 1.3, mode="wrap")


def test_the_loop_correlates_as_well_as_centroids_does():
    def frame(shifts, seed=0):
        cells = [np.pad(ndimage.shift(granules(64, seed), each[::-1])[20:42, 20:42], 1) for each in shifts]
        return (1e4 * np.reshape(cells, (8, 8, 24, 24)).swapaxes(1, 2).reshape(192, 192)).astype("f4")
    shifts = np.random.default_rng(0).normal(0, 0.8, (64, 2))
    truth, options = shifts.T.reshape(2, 8, 8), dict(reference=frame(0 * shifts), method="correlation")
    for slopes in opticl.centroids(frame(shifts), **options), opticl.loop(frame(shifts),
                                                                          outputs=["slopes"], **options).slopes:
        assert np.std(slopes - truth) < 0.01
    live = opticl.loop(frame(shifts, 1), live=True, outputs=["slopes"], **options).slopes
    assert np.std(live - truth, (1, 2)).max() < 0.03


def test_a_plenoptic_camera_sees_a_screen_in_each_direction():
    """Each view is the scene through its own subaperture's point spread function, which differs between the halves."""
    side, samples = 96, 8
    grid = hcipy.make_pupil_grid(9 * samples, 9)
    pupil = np.asarray(hcipy.make_obstructed_circular_aperture(8.4, 0.25)(grid).shaped)
    views = np.zeros((9, 9, side, side), "f4")
    for half, (term, radians) in zip((slice(0, 48), slice(48, 96)), ((4, 2.0), (7, -1.2))):
        field = pupil * np.exp(1j * radians * np.asarray(hcipy.zernike_noll(term, 8.4, grid).shaped))
        for v, u in np.ndindex(9, 9):
            part = field[v * samples:(v + 1) * samples, u * samples:(u + 1) * samples]
            spread = np.fft.fftshift(abs(np.fft.fft2(part, (17, 17)))**2)
            views[v, u, :, half] = ndimage.convolve(granules(side), spread, mode="wrap")[:, half]
    slopes = opticl.centroids(views, directions=(1, 2))
    terms = np.array(opticl.wavefront(slopes, zernike=11).report["zernike"]) * 2 * np.pi * samples / 17
    truth = np.zeros((2, 11))
    truth[0, 3], truth[1, 6] = 2.0, -1.2
    assert abs(terms - truth)[:, 3:].max() < 0.12
    assert opticl.centroids(views).slopes.shape == (2, 9, 9)
