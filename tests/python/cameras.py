"""Pictures of known terrain, rendered through GDAL's and OpenCV's cameras."""
import os
import struct
from pathlib import Path

import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")
gdal = pytest.importorskip("osgeo.gdal")
rasterio = pytest.importorskip("rasterio")
ndimage = pytest.importorskip("scipy.ndimage")
warp = pytest.importorskip("rasterio.warp")

DATA = Path(os.environ.get("OPTICL_TEST_DATA", "")) / "stereo"
needs_data = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="OPTICL_TEST_DATA is not set")
UTM, ORIGIN = "EPSG:32632", np.array([600_000, 5_000_000, 0])
NOISE = np.random.default_rng(5).normal(size=(512, 512))
TEXTURE = sum(ndimage.gaussian_filter(NOISE, sigma, mode="wrap") * sigma for sigma in (1.2, 3, 9))


def height(x, y):
    return 300 + 5 * np.sin(x / 17) + 4 * np.cos(y / 23 + x / 41)


def rendered(low, high, seed, noise=1):
    """Each pixel's ray passes through a point at 290 m and one at 310 m, counted from the origin."""
    point = low
    for _ in range(12):
        point = low + (high - low) * ((height(point[..., 0], point[..., 1]) - 290) / 20)[..., None]
    grey = ndimage.map_coordinates(TEXTURE, [point[..., 1] * 2, point[..., 0] * 2], mode="grid-wrap") / TEXTURE.std()
    return np.random.default_rng(seed).normal(128 + 35 * grey, noise).clip(1, 255).astype("u1")


def errors(path, shift=0):
    with rasterio.open(path) as file:
        heights = file.read(1) * file.crs.linear_units_factor[1]
        rows, columns = np.nonzero(np.isfinite(heights))
        x, y = warp.transform(file.crs, UTM, *(file.transform * (columns + 0.5, rows + 0.5)))
    assert len(rows) > 0.3 * heights.size
    return heights[rows, columns] + shift - height(np.array(x) - ORIGIN[0], np.array(y) - ORIGIN[1])


def nmad(values):
    return 1.4826 * np.median(abs(values - np.median(values)))


def satellite(name, lean, pointing=0, side=220):
    (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", [ORIGIN[0]], [ORIGIN[1]])
    sample, line, one = np.zeros((3, 20))
    sample[[1, 2, 3, 4]], line[[1, 2, 3, 7]], one[0] = (1, 0.1, 0.05, 0.01), (0.1, -1, lean, 0.01), 1
    rpc = dict(SAMP_OFF=side / 2, LINE_OFF=side / 2, SAMP_SCALE=200, LINE_SCALE=200, LONG_OFF=longitude,
               LAT_OFF=latitude, LONG_SCALE=1.27e-3, LAT_SCALE=9e-4, HEIGHT_OFF=280, HEIGHT_SCALE=100,
               SAMP_NUM_COEFF=sample, LINE_NUM_COEFF=line, SAMP_DEN_COEFF=one, LINE_DEN_COEFF=one)
    file = gdal.GetDriverByName("GTiff").Create(name, side, side)

    def describe():
        file.SetMetadata({key: " ".join(map(str, np.ravel(value))) for key, value in rpc.items()}, "RPC")

    def points_at(z):
        rows, columns = np.indices((side, side)).reshape(2, -1) + 0.5
        camera = gdal.Transformer(file, None, ["METHOD=RPC", "RPC_PIXEL_ERROR_THRESHOLD=1e-4", f"RPC_HEIGHT={z}"])
        places = np.array(camera.TransformPoints(0, np.c_[columns, rows].tolist())[0])
        return (np.transpose(warp.transform("EPSG:4326", UTM, *places.T[:2])) - ORIGIN[:2]).reshape(side, side, 2)

    describe()
    file.WriteArray(rendered(points_at(290), points_at(310), ord(name[0]), noise=8))
    rpc["SAMP_OFF"] += pointing
    describe()
    return name


LENS = np.array([[200, 0, 118.5], [0, 200, 91], [0, 0, 1]]), np.array([-0.12, 0.03, 0.002, -0.001])
DOWN = np.diag([1.0, -1, -1])


def flight(count=2, tilt=0.0, fisheye=False, rows=1, lens=LENS):
    """Writes the pictures, and gives each one's name, rotation and place."""
    pixels = np.indices((180, 240))[::-1].reshape(2, 1, -1).T.astype(float).copy()
    tangents = (cv2.fisheye.undistortPoints(pixels, *lens) if fisheye else
                cv2.undistortPointsIter(pixels, *lens, None, None, (cv2.TERM_CRITERIA_COUNT, 40, 0)))
    poses = []
    for i in range(count * rows):
        rotation = cv2.Rodrigues(np.array([tilt + 0.02 * (i % 3), -0.03 * (i % 2), 0.1]))[0] @ DOWN
        place = np.array([35.0 * (i % count), 60.0 * (i // count), 400])
        rays = np.insert(tangents.reshape(180, 240, 2), 2, 1, 2) @ rotation
        cv2.imwrite(f"shot {i}.png", rendered(*(place + rays * (z - 400) / rays[..., 2:] for z in (290, 310)), i))
        poses.append((f"shot {i}.png", rotation, place))
    return poses


def write_colmap(poses, model="OPENCV", scale=1, binary=False):
    Path("model").mkdir()
    values = [200 * scale, 200 * scale, 119 * scale, 91.5 * scale, *LENS[1]]
    images = []
    for i, (name, rotation, place) in enumerate(poses):
        turn = cv2.Rodrigues(rotation)[0].ravel()
        angle = np.linalg.norm(turn)
        pose = [np.cos(angle / 2), *(np.sin(angle / 2) * turn / angle), *(-rotation @ (place + ORIGIN))]
        images.append(struct.pack("<I7dI", i + 1, *pose, 1) + name.encode() + bytes(9) if binary else
                      f"{i + 1} {' '.join(map(str, pose))} 1 {name}\n\n".encode())
    if binary:
        Path("model/cameras.bin").write_bytes(struct.pack("<QIIQQ8d", 1, 1, 4, 240, 180, *values))
        Path("model/images.bin").write_bytes(struct.pack("<Q", len(poses)) + b"".join(images))
    else:
        Path("model/cameras.txt").write_text(f"1 {model} {240 * scale} {180 * scale} {' '.join(map(str, values))}\n")
        Path("model/images.txt").write_bytes(b"# two lines to an image\n" + b"".join(images))
    return "model"


def assert_right(path):
    found = errors(path)
    assert abs(np.median(found)) < 0.1 and nmad(found) < 0.25
