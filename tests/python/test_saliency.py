"""Boolean maps against their definition and against where people looked; priors; and motion."""
import os
from pathlib import Path

import numpy as np
import pytest

import opticl

cv2 = pytest.importorskip("cv2")
ndimage = pytest.importorskip("scipy.ndimage")


def lab_of(srgb):
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055)**2.4, srgb / 12.92)
    primaries = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = linear @ primaries.T / primaries.sum(1)
    x, y, z = np.where(xyz > (6 / 29)**3, np.cbrt(xyz), xyz / 3 / (6 / 29)**2 + 4 / 29).T
    return np.c_[2.55 * (116 * y - 16), 500 * (x - y), 200 * (y - z)]


def boolean_maps(picture):
    height, width = picture.shape[:2]
    size = [round(400 * side / max(width, height)) for side in (width, height)]
    small = cv2.resize(picture.astype("f4"), size, interpolation=cv2.INTER_AREA)
    lab = lab_of((small / small.max()).reshape(-1, 3).astype(float))
    variances, axes = np.linalg.eigh(np.cov(lab.T) + 50 * np.eye(3))
    white = lab @ (axes / np.sqrt(variances)) @ axes.T
    total = np.zeros(small.shape[:2])
    for channel in (256 * (white - white.min(0)) / np.maximum(np.ptp(white, axis=0), 1)).T.reshape(3, *total.shape):
        for boolean in (side for level in range(4, 256, 8) for side in (channel > level, channel <= level)):
            regions = ndimage.label(np.pad(boolean, 1, constant_values=True), np.ones((3, 3)))[0]
            attended = ndimage.maximum_filter(boolean & (regions != regions[0, 0])[1:-1, 1:-1], 7)
            total += attended / np.sqrt(max(attended.sum(), 1))
    total, weights = (ndimage.gaussian_filter(each, 9, mode="constant", truncate=3) for each in (total, total * 0 + 1))
    return cv2.resize(total / weights / (total / weights).max(), (width, height))


def clouds(shape, sigma, seed=1):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (sigma, sigma, 0)[:len(shape)])
    return (128 + 40 * noise / noise.std()).clip(0, 255).astype("u1")


def peak(saliency):
    return np.unravel_index(np.argmax(saliency), np.shape(saliency))[::-1]


@pytest.mark.parametrize("shape", [(480, 640, 3), (500, 480, 3)])
def test_boolean_maps_equal_their_definition_at_any_scale(shape):
    picture = clouds(shape, 9)
    found = np.asarray(opticl.saliency(picture, model="bms"))
    assert abs(found - boolean_maps(picture)).max() < 0.04
    for scale in 1e-20, 1e20:
        assert abs(np.asarray(opticl.saliency(picture * np.float32(scale), model="bms")) - found).max() < 0.01


def test_the_flood_follows_a_long_winding_way_and_a_flat_picture_is_blank():
    maze = np.zeros((400, 400), "u1")
    maze[4:-4:4, 4:-4] = maze[4:-8:8, 4:-4][:, :1] = 255
    for row in range(4, 392, 4):
        maze[row:row + 4, 4 if row % 8 else 395] = 255
    opened = maze.copy()
    opened[4, :4] = 255
    for picture in maze, opened:
        expected = boolean_maps(np.dstack([picture] * 3)) if picture is maze else 0
        assert abs(np.asarray(opticl.saliency(picture, model="bms")) - expected).max() < 0.02
    assert opticl.saliency(maze * 0 + 77, model="bms").report["fixations"] == [[200, 200]]


def test_a_prior_draws_the_eye_and_an_even_one_changes_nothing():
    picture, face = clouds((480, 640, 3), 9), np.zeros((48, 64))
    face[30:40, 10:20] = 3
    for model in "itti", "bms":
        x, y = opticl.saliency(picture, model=model, prior=face).report["fixations"][0]
        assert 95 <= x <= 205 and 295 <= y <= 405
        np.testing.assert_allclose(opticl.saliency(picture, model=model, prior=face * 0 + 2),
                                   opticl.saliency(picture, model=model), atol=1e-5)
    with pytest.raises(opticl.InputError, match="prior.*negative"):
        opticl.saliency(picture, prior=-face)


@pytest.mark.parametrize("model", ["itti", "bms"])
def test_motion_finds_the_one_that_moves_against_the_rest(model):
    random, clip = np.random.default_rng(3), np.zeros((3, 480, 640, 3), "u1")
    dots = np.mgrid[60:600:75, 50:450:75].reshape(2, -1).T + random.integers(-9, 9, (48, 2))
    steps = np.tile([3, 1], (48, 1))
    steps[15] *= -1
    for time, frame in enumerate(clip):
        frame[:] = random.integers(20, 26, frame.shape)
        for x, y in dots + time * steps:
            cv2.circle(frame, (int(x), int(y)), 12, (220, 220, 220), -1)
    maps = np.asarray(opticl.saliency(clip, model=model, motion=1))
    assert np.hypot(*(peak(maps[2]) - dots[15] - 2 * steps[15])) < 25
    np.testing.assert_allclose(maps[0], np.asarray(opticl.saliency(clip, model=model))[0], atol=1e-5)


def test_motion_is_not_misled_by_a_panning_camera():
    ground, animal = clouds((480, 700, 3), 3), clouds((50, 50, 3), 3, seed=2)
    clip = np.array([ground[:, 5 * time:5 * time + 640] for time in range(3)])
    clip[:, 300:350, 400:450] = animal
    assert np.hypot(*np.subtract(peak(np.asarray(opticl.saliency(clip, motion=2))[2]), (425, 325))) < 30


@pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")
def test_boolean_maps_predict_where_people_looked():
    paths = sorted(Path(os.environ["OPTICL_TEST_DATA"], "saliency").glob("*.jpg"))
    looks = [np.unique(np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1)[:, 2:4].astype(int) @ [1, 800])
             for path in paths]
    scores = {}
    for model in "itti", "bms":
        each = []
        for path, own in zip(paths, looks):
            values = np.ravel(opticl.saliency(path, model=model))
            others = np.sort(values[np.concatenate([look for look in looks if look is not own])])
            ranks = np.searchsorted(others, values[own], "left") + np.searchsorted(others, values[own], "right")
            each.append([(values[own].mean() - values.mean()) / values.std(), ranks.mean() / 2 / others.size])
        scores[model] = np.mean(each, 0)
    print("NSS and shuffled AUC:", scores)
    assert scores["bms"][0] >= 1.75 and scores["bms"][1] > scores["itti"][1]
