"""Boolean maps against their definition and against where people looked; priors; and motion."""
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import opticl

cv2 = pytest.importorskip("cv2")
ndimage = pytest.importorskip("scipy.ndimage")
needs_data = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")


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


@pytest.mark.parametrize("pan", [(5, 0), (40, 0), (-23, 31)])
def test_motion_is_not_misled_by_a_panning_camera(pan):
    ground, animal = clouds((700, 900, 3), 3), clouds((50, 50, 3), 3, seed=2)
    clip = np.array([np.roll(ground, np.multiply(pan, time), (1, 0))[110:590, 130:770] for time in range(3)])
    for time, frame in enumerate(clip):
        x, y = np.array([300, 200]) + time * np.add(pan, (4, 3))
        frame[y:y + 50, x:x + 50] = animal
    assert np.hypot(*np.subtract(peak(np.asarray(opticl.saliency(clip, motion=2))[2]), (x + 25, y + 25))) < 30


def test_flicker_draws_the_default_to_what_blinks():
    clip = np.array([clouds((240, 320, 3), 5)] * 2)
    clip[1, 50:80, 230:260] += 40
    assert np.hypot(*np.subtract(opticl.saliency(clip, flicker=3).report["fixations"][0], (245, 65))) < 20


def scattered(kind, random):
    """Items on an even ground, the place of the odd one, and how near a hit is."""
    height, width = [(320, 320), (480, 640), (600, 600)][random.integers(3)]
    unit, ground, angle = min(height, width) / 320, random.choice([255, 128, 30]), random.uniform(0, 180)
    picture, places = np.full((height, width, 3), ground, "u1"), [random.uniform(0.2, 0.8, 2) * (width, height)]
    for place in random.uniform(0.07, 0.93, (30, 2)) * (width, height):
        if np.hypot(*(places - place).T).min() > 48 * unit:
            places.append(place)
    ink = (0, 0, 0) if ground > 100 else (240, 240, 240)
    for index, place in enumerate(places):
        odd = index == 0
        if kind == "turned":
            corners = cv2.boxPoints((tuple(place), (32 * unit, 9 * unit), angle + 60 * odd))
            cv2.fillConvexPoly(picture, corners.astype("i4"), ink)
            continue
        radius = {"orange": (10, 10), "large": (9, 16), "small": (14, 7)}[kind][odd]
        colour = [(225, 85, 70), (228, 130, 45)][odd] if kind == "orange" else ink
        cv2.circle(picture, tuple(map(int, place)), int(radius * unit), colour, -1)
    return picture, places[0], 26 * unit


@pytest.mark.parametrize("kind", ["turned", "orange", "large", "small"])
def test_the_default_finds_the_odd_one_among_scattered_items(kind):
    random = np.random.default_rng(7)
    displays = [scattered(kind, random) for _ in range(20)]
    assert sum(np.hypot(*(opticl.saliency(picture).report["fixations"][0] - odd)) < near
               for picture, odd, near in displays) >= 18


def test_what_only_itti_has_selects_it():
    picture = clouds((240, 320, 3), 5)
    assert opticl.saliency(picture).report["model"] == "bms-rarity"
    for options in {"iterations": 2}, {"normalisation": "peaks"}, {"outputs": ["orientation"]}:
        assert opticl.saliency(picture, **options).report["model"] == "itti"


def nss_on(folder, first_fixation, predict):
    scores = []
    for path in sorted(Path(os.environ["OPTICL_TEST_DATA"], folder).glob("*.jpg")):
        saliency = np.asarray(predict(cv2.imread(str(path))[..., ::-1]))
        _, order, x, y = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1)[:, :4].round().astype(int).T
        kept = (order >= first_fixation) & (x >= 0) & (x < saliency.shape[1]) & (y >= 0) & (y < saliency.shape[0])
        scores.append((saliency[y[kept], x[kept]].mean() - saliency.mean()) / saliency.std())
    return np.mean(scores)


def centred_gaussian(picture):
    y, x = (np.linspace(-2, 2, side) for side in picture.shape[:2])
    return np.exp(-(y[:, None]**2 + x**2) / 2)


@needs_data
@pytest.mark.parametrize("folder, first_fixation", [("saliency", 1), ("saliency_crowd", 2)])
def test_the_default_beats_a_centred_blob_and_faces_add_to_it(folder, first_fixation):
    ways = {"gaussian": centred_gaussian, "default": opticl.saliency,
            **{name: partial(opticl.saliency, model=name) for name in ("bms", "itti")},
            "faces": partial(opticl.saliency, faces=True)}
    scores = {name: nss_on(folder, first_fixation, predict) for name, predict in ways.items()}
    print(scores)
    assert scores["default"] > max(scores["gaussian"], scores["bms"], scores["itti"])
    assert folder == "saliency" or scores["faces"] > 1.17 * scores["default"]


@needs_data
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


def test_an_overlay_looks_the_same_in_a_panel(command):
    command("simulate", "pop-out", "-o", "bars.png")
    command("saliency", "bars.png", "--save", "overlay=alone.png", "--save", "map+overlay=both.png")
    assert np.array_equal(cv2.imread("both.png")[:, -640:], cv2.imread("alone.png"))
