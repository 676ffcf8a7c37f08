"""Stereo pairs against OpenCV's matcher and calibrations."""
import numpy as np
import pytest
from cameras import DATA, LENS, TEXTURE, cv2, flight, height, needs_data

import opticl


def filled(disparity):
    """Each hole takes the lower of its neighbours in the row."""
    known, x = np.where(disparity >= 0, disparity, np.inf), np.arange(disparity.shape[1])
    before = np.maximum.accumulate(np.where(disparity >= 0, x, 0), 1)
    after = np.minimum.accumulate(np.where(disparity >= 0, x, x[-1])[:, ::-1], 1)[:, ::-1]
    return np.minimum(np.take_along_axis(known, before, 1), np.take_along_axis(known, after, 1))


@pytest.mark.parametrize("mode", ["HH", "SGBM_3WAY"])
def test_a_road_is_matched_better_than_by_sgbm(mode):
    scene = opticl.simulate.stereo(size=(190, 620), road=True, rise=0.5, seed=4, outputs=["right", "disparity"])
    sgbm = cv2.StereoSGBM_create(0, 64, 5, 200, 800, 1, 63, 10, 100, 2, getattr(cv2, "STEREO_SGBM_MODE_" + mode))
    theirs = sgbm.compute(*(np.pad(each, [(0, 0), (64, 0)], "edge") for each in (scene.main, scene.right)))[:, 64:] / 16
    ours, theirs = (np.mean(~(abs(np.asarray(found) - scene.disparity) <= 2)[np.isfinite(scene.disparity)])
                    for found in (opticl.match(scene, scene.right, disparities=(0, 63), fill=True), filled(theirs)))
    assert ours < theirs


def test_a_calibrated_pair_is_rectified_and_gives_depth():
    (left, rotation, place), (right, right_rotation, right_place) = flight()
    file = cv2.FileStorage("rig.yml", cv2.FILE_STORAGE_WRITE)
    for key, value in dict(M1=LENS[0], D1=LENS[1], M2=LENS[0], D2=LENS[1], R=right_rotation @ rotation.T,
                           T=right_rotation @ (place - right_place)).items():
        file.write(key, value)
    file.release()
    result = opticl.match(left, right, calibration="rig.yml", disparities=(40, 110), outputs=["depth", "points"])
    points = result.points[np.isfinite(result.points).all(1)][:, :3] @ rotation + place
    assert len(points) > 15_000 and np.median(abs(points[:, 2] - height(*points.T[:2]))) < 0.25
    assert abs(np.nanmedian(result.depth) - 98) < 5


@pytest.mark.parametrize("name", ["rig.xml", "rig.json"])
def test_opencvs_other_dialects_give_the_same_rig(name):
    (left, rotation, place), (right, right_rotation, right_place) = flight()
    rig = dict(note="data: [3], of today", M1=LENS[0], D1=LENS[1], M2=LENS[0], D2=LENS[1],
               R=right_rotation @ rotation.T, T=right_rotation @ (place - right_place), rms=0.25)
    found = [opticl.match(left, right, calibration=write_rig(each, **rig), disparities=(40, 110))
             for each in (name, "rig.yml")]
    np.testing.assert_array_equal(*found)


def test_a_swapped_or_offset_pair_is_warned_of():
    scene = opticl.simulate.stereo(size=(160, 320), outputs=["right"])
    left, right = np.asarray(scene), scene.right
    for pair, words in ((right, left), "swapped"), ((left, np.roll(right, 3, 0)), "vertical offset"):
        with pytest.warns(opticl.ResultWarning, match=words):
            opticl.match(*pair)


def write_rig(name, **entries):
    file = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
    for key, value in entries.items():
        file.write(key, value)
    file.release()
    return name


def test_a_fisheye_rig_is_known_by_its_file_or_a_flag_and_is_otherwise_refused():
    (left, rotation, place), (right, right_rotation, right_place) = flight(fisheye=True)
    lenses = dict(K1=LENS[0], D1=LENS[1], K2=LENS[0], D2=LENS[1])
    pose = dict(R=right_rotation @ rotation.T, T=right_rotation @ (place - right_place))
    named = write_rig("named.yml", distortion_model="equidistant", **lenses, **pose)
    two = [write_rig("intrinsics.yml", **lenses), write_rig("extrinsics.yml", **pose)]
    for how in dict(calibration=named), dict(calibration=two, fisheye=True):
        result = opticl.match(left, right, disparities=(40, 110), outputs=["points"], **how)
        points = result.points[np.isfinite(result.points).all(1)][:, :3] @ rotation + place
        assert len(points) > 15_000 and np.median(abs(points[:, 2] - height(*points.T[:2]))) < 0.25
    with pytest.raises(opticl.InputError, match="it is a fisheye"):
        opticl.match(left, right, disparities=(40, 110), calibration=",".join(two))


def sgbm(left, right, levels):
    matcher = cv2.StereoSGBM_create(0, levels, 5, 200, 800, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_HH)
    return filled(matcher.compute(*(np.pad(each, [(0, 0), (levels, 0)], "edge") for each in (left,
                                                                                             right)))[:, levels:] / 16)


def share_wrong(found, truth, tolerance):
    return np.mean(~(abs(np.asarray(found) - truth) <= tolerance)[np.isfinite(truth)])


@needs_data
@pytest.mark.parametrize("name, scale", [("cones", 4), ("motorcycle", 256)])
def test_middlebury_pairs_beat_sgbm_by_a_tenth_at_half_a_pixel(name, scale):
    pair = [str(DATA / name / f"{side}.png") for side in ("left", "right")]
    truth = cv2.imread(str(DATA / name / f"disp_left_x{scale}.png"), cv2.IMREAD_UNCHANGED) / scale
    truth[truth == 0] = np.nan
    theirs = sgbm(*(cv2.imread(each, cv2.IMREAD_GRAYSCALE) for each in pair), 64)
    assert share_wrong(opticl.match(*pair, disparities=(0, 63), fill=True), truth, 0.5) < 0.9 * share_wrong(theirs,
                                                                                                            truth, 0.5)


def seen(x, y, seed):
    grey = cv2.remap(TEXTURE / TEXTURE.std(), x.astype("f4"), y.astype("f4"), cv2.INTER_CUBIC,
                     borderMode=cv2.BORDER_WRAP)
    return np.random.default_rng(seed).normal(128 + 30 * grey, 2)


@pytest.mark.parametrize("along, down", [(0.15, 0), (0, 0.3), (-0.1, 0.2)])
def test_slanted_planes_are_finer_than_sgbms(along, down):
    y, x = np.indices((100, 260))
    middle = 32 - 130 * along - 50 * down
    pair = [seen(u, y, seed).clip(0, 255).astype("u1") for seed,
            u in enumerate([x, (x + middle + down * y) / (1 - along)])]
    truth = np.where(x > 70, middle + along * x + down * y, np.nan)
    ours = share_wrong(opticl.match(*pair, disparities=(0, 63), fill=True), truth, 0.25)
    assert ours < 0.05 and ours < 0.5 * share_wrong(sgbm(*pair, 64), truth, 0.25)


def test_poles_and_wires_survive_the_coarse_search():
    y, x = np.indices((200, 1500))
    shapes = [(0, 6), (0, 12), (0.6, 6), (0.6, 10), (3, 24)]
    nearness = [407, 553, 670, 120, 186]

    def inside(index, shift=0):
        lean, width = shapes[index]
        return abs(x + shift - 785 - 25 * index - lean * y - 0.25) < width / 2

    pair = [seen(x + side * 20, y, side) for side in (0, 1)]
    for index, near in enumerate(nearness):
        for side, picture in enumerate(pair):
            picture[inside(index, side * near)] = seen(x + side * near, y + 250, side)[inside(index, side * near)] - 60
    found = {}
    for full in False, True:
        disparity = opticl.match(*(each.astype("f4") for each in pair), disparities=(0, 767), exhaustive=full)
        found[full] = np.array([np.mean(abs(np.asarray(disparity) - near)[inside(index)] < 1) for index,
                                near in enumerate(nearness)])
    wide = np.array([width > 6 for _, width in shapes])
    assert (found[False][wide] > 0.85).all() and (found[True] > 0.6).all()
    # The coarse search finds what is narrower than a census window only in stretches.
    assert (found[False][~wide] > 0.15).all()
