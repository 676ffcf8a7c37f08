"""Blocks of photographs: false ground, woods, the bare earth and the orthophoto."""
import struct
from pathlib import Path

import numpy as np
import pytest
from cameras import DATA, ndimage, needs_data, nmad, rasterio, warp
from landscape import HEIGHT, ORIGIN, WIDTH, Landscape, block, hills
from scipy.spatial.transform import Rotation


def read(path):
    """The values, with their places from the origin."""
    with rasterio.open(path) as file:
        x, y = file.transform * (np.indices(file.shape)[::-1] + 0.5)
        return file.read(1, masked=True).astype(float).filled(np.nan), x - ORIGIN[0], y - ORIGIN[1]


def las_points(path):
    las = Path(path).read_bytes()
    (start,), (length,
               ), scales = (struct.unpack_from(*each) for each in [("<I", las, 96), ("<H", las, 105),
                                                                   ("<6d", las, 131)])
    records = np.frombuffer(las, "u1", offset=start).reshape(-1, length)
    return *(records[:, :12].copy().view("<i4") * scales[:3] + scales[3:] - [*ORIGIN, 0]).T, records[:, 16]


def unevenly_exposed(index, picture):
    y, x = np.indices(picture.shape)
    return picture * (0.8 + 0.2 * (index % 3)) * (1 - 0.35 * (np.hypot(x - WIDTH / 2, y - HEIGHT / 2) / 250) ** 2)


@pytest.mark.parametrize("seed, memory", [(3, "512MiB"), (4, "4GiB")])
def test_hills_with_houses_and_trees(seed, memory, command):
    land = Landscape(seed)
    command(*land.fly(block(4, 2), unevenly_exposed), "--strict", "--memory", memory, "--resolution", 0.25, "-o",
            "dsm.tif",
            "--save=terrain=dtm.tif", "--save=points=p.las", "--save=ortho=o.tif")
    terrain, x, y = read("dtm.tif")
    known = np.isfinite(terrain)
    assert known[np.isfinite(read("dsm.tif")[0])].all() and np.mean(abs(terrain - hills(x, y))[known] < 0.5) >= 0.95

    x, y, z, classes = las_points("p.las")
    above = z - hills(x, y)
    assert np.mean(classes[abs(above) < 0.2] == 2) > 0.98 and np.mean(classes[above > 2] == 1) > 0.98

    ortho, x, y = read("o.tif")
    ratio = ortho / (120 + 25 * land.at(land.texture, x, y, 1))
    middles = np.mgrid[-10:90:10, -20:60:10].reshape(2, -1).T
    patches = [np.nanmedian(ratio[(abs(x - east) < 5) & (abs(y - north) < 5)]) for east, north in middles]
    # No photograph can tell a slope of brightness across the whole block.
    plane = np.c_[middles, np.ones(len(middles))]
    assert np.ptp(patches - plane @ np.linalg.lstsq(plane, patches, rcond=None)[0]) < 0.05 and np.ptp(patches) < 0.1
    assert nmad(ratio[np.isfinite(ratio)]) < 0.04


def test_a_tower_stands_and_a_pond_is_a_hole(command):
    land = Landscape(5, objects=False, pond=(25, 10, 18), tower=(55, 30, 20))
    command(*land.fly(block(4, 2)), "-o", "dsm.tif")
    heights, x, y = read("dsm.tif")
    error = heights - land.at(land.top, x, y)
    assert np.mean(abs(error[np.maximum(abs(x - 55), abs(y - 30)) < 2]) < 0.3) > 0.9
    assert np.mean(np.isfinite(heights[land.in_pond(x, y, 3)])) < 0.05


def test_a_picture_taken_while_climbing_does_no_harm(command):
    land = Landscape(6, objects=False)
    report = command(*land.fly([(0, 0, 175), (28, 0, 175), (46, 0, 195)]), "-o", "dsm.tif")
    heights, x, y = read("dsm.tif")
    assert "1-2" not in report["pairs"] and np.nanmax(abs(heights - hills(x, y))) < 3


def test_one_bad_pair_does_not_end_a_block(command):
    words = Landscape(7, objects=False).fly(block(3, 1), lambda index,
                                            picture: picture[::-1] if index == 2 else picture)
    report = command(*words, "--pairs", "0-1,1-2", "-o", "dsm.tif")
    assert len(report["pairs"]) == 1 and "nothing matched between" in report["warnings"][0]


@needs_data
def test_crop_rows_give_no_second_field(command):
    folder = DATA / "drone_seneca"
    command("dem", folder / "colmap_from_exif", "--images", folder, "--crs", "EPSG:32617", "--pairs",
            "IMG_0541-IMG_0612,IMG_0466-IMG_0612,IMG_0467-IMG_0541", "-o", "dsm.tif")
    heights = read("dsm.tif")[0]
    assert np.nanmin(heights) > 215 and np.nanmedian(heights) == pytest.approx(220, abs=1)


def times_seen(model, points):
    lines = [line.split() for name in ("cameras.txt", "images.txt") for line in open(model / name) if line[0] != "#"]
    size, focal_length = np.array(lines[0][2:4], float), float(lines[0][4])
    count = 0
    for pose in (np.array(words[1:8], float) for words in lines if words and words[-1].endswith("JPG")):
        own = Rotation.from_quat(np.roll(pose[:4], -1)).apply(points) + pose[4:]
        count = count + (abs(focal_length * own[:, :2] / own[:, 2:]) < size / 2).all(1)
    return count


@needs_data
def test_a_wood_has_heights_and_open_ground_keeps_its_precision(command):
    folder = DATA / "drone_brighton"
    command("dem", folder / "colmap_from_exif", "--images", folder, "--crs", "EPSG:32615", "--strict", "-o", "dsm.tif")
    heights, x, y = (each[::3, ::3] for each in read("dsm.tif"))
    nearest = heights[tuple(ndimage.distance_transform_edt(np.isnan(heights), return_distances=False,
                                                           return_indices=True))]
    seen = times_seen(folder / "colmap_from_exif", np.c_[x.ravel() + ORIGIN[0], y.ravel() + ORIGIN[1], nearest.ravel()])
    assert np.isfinite(heights.ravel()[seen >= 3]).mean() >= 0.85

    with rasterio.open(folder / "reference_dsm.tif") as reference, rasterio.open("dsm.tif") as ours:
        truth = reference.read(1, masked=True).filled(np.nan)
        error = warp.reproject(rasterio.band(ours, 1), np.empty_like(truth), dst_transform=reference.transform,
                               dst_crs=reference.crs, dst_nodata=np.nan, resampling=warp.Resampling.bilinear)[0] - truth
    i, j = np.nonzero(np.isfinite(error))
    error, quadric = error[i, j], np.c_[i ** 0, i, j, i * i, i * j, j * j].astype(float)
    near = abs(error - np.median(error)) < 1
    assert error.size > 0.99 * np.isfinite(truth).sum() and np.mean(~near) < 0.0026
    assert nmad(error - quadric @ np.linalg.lstsq(quadric[near], error[near], rcond=None)[0]) <= 0.03
