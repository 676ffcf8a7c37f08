"""Light fields as real cameras give them."""
import os
from pathlib import Path

import numpy as np
import pytest

import opticl

ndimage = pytest.importorskip("scipy.ndimage")
tifffile = pytest.importorskip("tifffile")

DATA = Path(os.environ.get("OPTICL_TEST_DATA", "")) / "lightfield"
samples = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")
V, U = np.mgrid[-4:5, -4:5]


def wall(disparity, contrast=10):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 1.5)
    texture = 130 + contrast * texture / texture.std() + 0.5 * (np.arange(96) - 48)
    views = [ndimage.shift(texture, (-disparity * v, -disparity * u))[16:80, 16:80] for v, u in zip(V.flat, U.flat)]
    return np.reshape(views, (9, 9, 64, 64))


def as_bytes(views):
    return views.round().clip(0, 255).astype("u1")


def bad_pixels(found, truth, margin=15):
    return 100 * np.mean(~(abs(np.asarray(found) - truth) <= 0.07)[margin:-margin, margin:-margin])


def test_dark_corners_and_scenes_beyond_the_range_need_no_flags():
    assert bad_pixels(opticl.depth(as_bytes(wall(0.5, 1.5) * (1 - (U**2 + V**2) / 640)[..., None, None])), 0.5) < 3
    far = as_bytes(wall(-2.5))
    assert bad_pixels(opticl.depth(far), -2.5) < 1
    with pytest.warns(opticl.ResultWarning, match="disparities"):
        opticl.depth(far, disparities=(-2, 2))


def test_rows_that_run_backwards_are_noticed():
    views = as_bytes(wall(1))[::-1]
    with pytest.warns(opticl.ResultWarning, match="flip"):
        opticl.depth(views)
    assert bad_pixels(opticl.depth(views, flip="rows"), 1) < 1


def test_black_views_and_missing_pixels_are_left_out():
    views = as_bytes(wall(1))
    sharp = views[4, 4].copy()
    views[U**2 + V**2 > 20] = 0
    assert bad_pixels(opticl.depth(views), 1) < 1
    assert abs(np.asarray(opticl.focal_stack(views, disparities=(1, 1, 1)))[0] - sharp).max() < 1
    holed = wall(0).astype("f4")
    holed[:, :, :20] = np.nan
    result = opticl.depth(holed, outputs=["confidence"])
    assert np.isnan(np.asarray(result)[:20]).all() and not np.asarray(result.confidence)[:20].any()
    assert bad_pixels(result, 0, 24) == 0
    with pytest.raises(opticl.InputError):
        opticl.depth(holed * np.nan)


def test_aggregation_improves_depth_from_a_stack_and_points_have_colours():
    scene = opticl.simulate.lightfield(size=96, noise=2, outputs=["disparity"])
    stack = np.asarray(opticl.focal_stack(scene))
    bare, smooth = (np.median(abs(np.asarray(opticl.depth(stack, method="differences", aggregate=aggregate))
                                  - np.asarray(scene.disparity))) for aggregate in (False, True))
    assert smooth < 0.85 * bare
    opticl.depth(scene, outputs=["points"]).save("cloud.ply", "points")
    header = Path("cloud.ply").read_bytes()[:400]
    assert b"element vertex 9216" in header and b"uchar red" in header


@pytest.mark.parametrize("angle", [90, 60])
def test_the_lattice_is_found_in_a_raw_picture_with_dead_pixels(angle):
    random = np.random.default_rng(angle)
    a = 9.93 * np.exp(0.011j)
    b = a * np.exp(1j * np.radians(angle))
    y, x = np.mgrid[:400, :500]
    places = x + 1j * y - (3.3 + 4.1j)
    row = (places / a).imag / (b / a).imag
    column = (places / a).real - row * (b / a).real
    tried = np.array([places - (np.floor(column) + i) * a - (np.floor(row) + j) * b for i in (0, 1) for j in (0, 1)])
    offsets = np.take_along_axis(tried, abs(tried).argmin(0)[None], 0)[0]
    seen = places - offsets + 4 * offsets * np.sin(x / 150)
    texture = ndimage.gaussian_filter(random.normal(size=(400, 500)), 6)
    texture /= texture.std()
    scene = np.exp(0.5 * ndimage.map_coordinates(texture, [seen.imag, seen.real], order=1, mode="mirror"))
    raw = random.poisson(300 * scene * np.exp(-abs(offsets)**4 / 400)).astype("f4")
    raw.flat[random.integers(raw.size, size=30)] = np.nan
    result = opticl.lenslet(raw, fft="pease")
    assert result.report["lattice"] == ("square" if angle == 90 else "hexagonal")
    np.testing.assert_allclose(result.report["pitch_px"], 9.93, atol=0.01)
    assert np.isfinite(result).all()
    with pytest.raises(opticl.InputError, match="lattice"):
        opticl.lenslet(scene * 0 + texture, fft="pease")


@pytest.mark.parametrize("layout", ["opticl", "adrt"])
def test_each_sum_lies_at_its_angle_and_offset(layout):
    picture = np.zeros((64, 64), "f4")
    picture[10, 45] = 1
    result = opticl.radon(picture, layout=layout, outputs=["angles", "offsets"])
    hit = np.asarray(result) > 0
    angles, offsets = np.asarray(result.angles)[hit], np.asarray(result.offsets)[hit]
    assert hit.sum() == 4 * 64
    assert abs(13.5 * np.cos(np.radians(angles)) - 21.5 * np.sin(np.radians(angles)) - offsets).max() < 1.5


@samples
def test_cotton_bears_uneven_views():
    folder = DATA / "hci_cotton_crop"
    views = np.reshape([opticl.read(path) for path in sorted(folder.glob("input_*.png"))], (9, 9, 192, 192, 3))
    truth = np.asarray(opticl.read(folder / "gt_disp_lowres.pfm"))
    assert bad_pixels(opticl.depth(views), truth) < 3
    found = np.asarray(opticl.depth(folder))
    assert bad_pixels(found, truth) < 3 and 100 * np.mean((found - truth)[15:-15, 15:-15]**2) <= 0.47
    for gains in np.random.default_rng(1).normal(1, 0.03, (9, 9)), 1 - 0.2 * (U**2 + V**2) / 32:
        assert bad_pixels(opticl.depth(as_bytes(views * gains[..., None, None, None])), truth) < 4


@samples
@pytest.mark.parametrize("scene, most", [("antinous", 3), ("backgammon", 4)])
def test_a_glossy_wall_and_thin_gaps(scene, most):
    folder = DATA / f"hci_{scene}_crop"
    assert bad_pixels(opticl.depth(folder / "views.npy"), np.load(folder / "truth.npy")) < most


@samples
def test_real_cameras_raise_no_warning():
    assert -0.5 < np.median(opticl.depth(DATA / "lytro_bikes_crop")) < -0.2
    found = opticl.lenslet(DATA / "microscope_guv/raw.png", fft="pease").report["pitch_px"]
    np.testing.assert_allclose(found, [15.387, 15.409], atol=0.01)


@samples
def test_a_vesicle_is_deconvolved_to_a_stack_that_imagej_can_scale():
    folder = DATA / "microscope_simulated"
    views = opticl.lenslet(folder / "raw.tif", white=folder / "white.tif", fft="pease")
    volume = opticl.deconvolve(views, na=1.2, magnification=60, pitch=104, index=1.35, pupil_radius=7.5,
                               depths=(-15.6, 15.6, 19))
    truth = np.pad(tifffile.imread(folder / "volume.tif"), [(5, 5), (20, 20), (20, 20)])
    truth = truth.reshape(19, 3, 29, 3, 29, 3).sum((1, 3, 5))
    assert np.corrcoef(truth.ravel(), np.ravel(volume))[0, 1] >= 0.93
    volume.save("volume.tif")
    with tifffile.TiffFile("volume.tif") as file:
        assert file.series[0].axes == "ZYX" and file.imagej_metadata["spacing"] == pytest.approx(104 / 60)
        assert np.divide(*file.pages[0].tags["XResolution"].value) == pytest.approx(60 / 104)


def test_a_map_keeps_its_colours_in_a_panel(command):
    command("simulate", "lightfield", "--size", "48", "-o", "views.npy")
    command("depth", "views.npy", "--range", "-2:2", "-o", "alone.png", "--save", "all-in-focus+disparity=both.png")
    assert np.array_equal(np.asarray(opticl.read("both.png"))[:, 48:], opticl.read("alone.png"))
