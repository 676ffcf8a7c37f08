"""Terrain from pictures that are rendered through GDAL's and OpenCV's cameras, and from real ones."""
import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import opticl

cv2 = pytest.importorskip("cv2")
gdal = pytest.importorskip("osgeo.gdal")
rasterio = pytest.importorskip("rasterio")
ndimage = pytest.importorskip("scipy.ndimage")
from rasterio import warp  # noqa: E402
from scipy.spatial.transform import Rotation  # noqa: E402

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


def test_satellites_need_no_flag_and_a_third_picture_helps(command):
    a, b, c = satellite("a.tif", 0.15), satellite("b.tif", -0.15, pointing=4), satellite("c.tif", 0.45)
    report = command("dem", a, b, "-o", "pair.tif")
    pair = errors("pair.tif")
    assert report["vertical_parallax_px"][0] == pytest.approx(4, abs=0.2) and not report.get("warnings")
    # A pixel of disparity is 1.7 m.
    assert rasterio.open("pair.tif").crs == UTM and abs(np.median(pair)) < 0.2 and nmad(pair) < 1.7 / 5
    command("dem", a, b, c, "-o", "triplet.tif")
    assert nmad(errors("triplet.tif")) < 0.8 * nmad(pair)
    assert "EGM96" in command("dem", a, b, "--geoid", "-o", "geoid.tif")["vertical_datum"]
    place = warp.transform(UTM, "EPSG:4326", [ORIGIN[0]], [ORIGIN[1]])
    undulation = warp.transform("EPSG:4326+5773", "EPSG:4979", *place, [0])[2][0]
    assert undulation > 30 and abs(np.median(errors("geoid.tif", undulation)) - np.median(pair)) < 0.02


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


@pytest.mark.parametrize("kind", ["text", "binary", "resized", "fisheye", "oblique"])
def test_colmap_models(kind, command):
    poses = flight(tilt=0.5 * (kind == "oblique"), fisheye=kind == "fisheye")
    write_colmap(poses, "OPENCV_FISHEYE" if kind == "fisheye" else "OPENCV", 4 if kind == "resized" else 1,
                 kind == "binary")
    command("dem", "model", "--crs", UTM, "--strict", "-o", "dsm.tif")
    assert_right("dsm.tif")


def test_an_opendronemap_project_brings_its_own_coordinate_system(command):
    (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", [ORIGIN[0]], [ORIGIN[1]])
    camera = dict(projection_type="brown", width=240, height=180, focal_x=200 / 240, focal_y=200 / 240, c_x=-1 / 240,
                  c_y=1.5 / 240, **dict(zip(["k1", "k2", "p1", "p2"], LENS[1])))
    shots = {name: dict(camera="one", rotation=list(cv2.Rodrigues(rotation)[0].ravel()),
                        translation=list(-rotation @ place)) for name, rotation, place in flight()}
    lla = dict(longitude=longitude, latitude=latitude, altitude=0)
    Path("reconstruction.json").write_text(json.dumps([dict(cameras={"one": camera}, shots=shots, reference_lla=lla)]))
    command("dem", "reconstruction.json", "--strict", "-o", "dsm.tif")
    assert_right("dsm.tif")


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=utm +zone=32 +datum=WGS84 +units=ft"])
def test_tables_in_degrees_mercator_and_feet(crs, command):
    rows = ["#Label,X/Longitude,Y/Latitude,Z/Altitude,Omega,Phi,Kappa" if crs == "EPSG:4326" else "file,X,Y,Z,o,p,k"]
    for name, rotation, place in flight(lens=(np.array([[200, 0, 119.5], [0, 200, 89.5], [0, 0, 1]]), np.zeros(4))):
        (x,), (y,) = warp.transform(UTM, crs, *(place + ORIGIN)[:2, None])
        north = np.diff(warp.transform(crs, UTM, [x, x], [y, y + 1e-3])).ravel()
        to_table = Rotation.from_euler("z", np.arctan2(*north)) * Rotation.from_matrix(rotation.T @ DOWN)
        z = place[2] / (0.3048 if "ft" in crs else 1)
        rows.append(",".join(map(str, [name, x, y, z, *to_table.as_euler("XYZ", degrees=True)])))
    Path("cameras.csv").write_text("\n".join(rows))
    command("dem", "cameras.csv", "--focal-length=2", "--pixel-size=10", "--strict", "-o", "dsm.tif",
            *(["--crs", crs] if crs != "EPSG:4326" else []))
    assert_right("dsm.tif")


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


def test_a_wrong_pose_is_warned_of():
    poses = flight()
    poses[1] = poses[1][0], cv2.Rodrigues(np.array([0.012, 0, 0]))[0] @ poses[1][1], poses[1][2]
    with pytest.warns(opticl.ResultWarning, match="vertical parallax"):
        opticl.dem(write_colmap(poses), crs=UTM)


def test_tiles_give_the_same_grid_however_they_are_shared_or_resumed(command):
    write_colmap(flight(9))
    words = ["dem", "model", "--crs", UTM, "--memory", "512MiB"]
    assert command(*words, "-o", "whole.tif")["tiles"] > 1
    assert_right("whole.tif")
    whole = rasterio.open("whole.tif")
    assert whole.overviews(1) and whole.is_tiled
    command(*words, "--device", "all", "--resume", "-o", "all.tif")
    np.testing.assert_array_equal(rasterio.open("all.tif").read(), whole.read())
    if shutil.which("mpirun"):
        subprocess.run(["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "opticl", *words, "-q", "-o",
                        "ranks.tif"], check=True)
        np.testing.assert_array_equal(rasterio.open("ranks.tif").read(), whole.read())
    command(*words, "--bounds", "600050,4999980,600090,5000020", "-o", "part.tif")
    assert tuple(rasterio.open("part.tif").bounds) == (600_050, 4_999_980, 600_090, 5_000_020)
    assert_right("part.tif")


def test_python_resumes_only_sound_tiles_of_the_same_poses(caplog):
    def interrupted():
        def stop(task, done, total):
            if task == "tiles" and done == 2:
                raise KeyboardInterrupt
        with pytest.raises(KeyboardInterrupt):
            opticl.dem("model", **options, progress=stop)
        return sorted(Path("a.tif.tiles").iterdir())

    def kept():
        with caplog.at_level("INFO"):
            result = opticl.dem("model", **options, resume=True)
        np.testing.assert_array_equal(rasterio.open("a.tif").read(1), result)
        assert_right("a.tif")
        assert not Path("a.tif.tiles").exists()
        return int([line for line in caplog.messages if "done already" in line][-1].split()[0])

    write_colmap(flight(18))
    options = {"crs": UTM, "memory": "512MiB", "output": "a.tif"}
    tiles = interrupted()
    damaged = bytearray(tiles[0].read_bytes())
    damaged[len(damaged) // 2] ^= 1
    tiles[0].write_bytes(damaged)
    assert kept() == len(tiles) - 1 > 0
    interrupted()
    with open("model/images.txt", "a") as poses:
        poses.write("# corrected\n")
    assert kept() == 0


def test_points_mesh_and_orthophoto(command):
    command("dem", write_colmap(flight()), "--crs", UTM, "-o", "dsm.tif", "--ortho-resolution", 0,
            "--save=points=p.las", "--save=mesh=m.ply", "--save=ortho=o.tif")
    las = Path("p.las").read_bytes()
    (start,), (length,), scales = (struct.unpack_from(*each) for each in
                                   [("<I", las, 96), ("<H", las, 105), ("<6d", las, 131)])
    records = np.frombuffer(las, "u1", offset=start).reshape(-1, length)
    x, y, z = (records[:, :12].copy().view("<i4") * scales[:3] + scales[3:] - ORIGIN).T
    assert len(x) > 15_000 and np.median(abs(z - height(x, y))) < 0.25
    assert b"element face" in Path("m.ply").read_bytes()[:600]
    with rasterio.open("o.tif") as ortho:
        grey = ortho.read(1)
        rows, columns = np.nonzero(grey)
        x, y = ortho.transform * (columns + 0.5, rows + 0.5) - ORIGIN[:2, None]
    assert ortho.res[0] == pytest.approx(0.5)
    truth = ndimage.map_coordinates(TEXTURE, [y * 2, x * 2], mode="grid-wrap")
    assert np.corrcoef(grey[rows, columns], truth)[0, 1] > 0.97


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


def test_a_swapped_or_offset_pair_is_warned_of():
    scene = opticl.simulate.stereo(size=(160, 320), outputs=["right"])
    left, right = np.asarray(scene), scene.right
    for pair, words in ((right, left), "swapped"), ((left, np.roll(right, 3, 0)), "vertical offset"):
        with pytest.warns(opticl.ResultWarning, match=words):
            opticl.match(*pair)


@pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="OPTICL_TEST_DATA is not set")
def test_a_real_satellite_pair_is_as_good_as_cars(command):
    folder = Path(os.environ["OPTICL_TEST_DATA"]) / "stereo/satellite_reunion"
    command("dem", folder / "img_01.tif", folder / "img_02.tif", "--strict", "-o", "dsm.tif")
    with rasterio.open(folder / "reference_dsm.tif") as reference, rasterio.open("dsm.tif") as ours:
        truth = reference.read(1, masked=True).filled(np.nan)
        moved = warp.reproject(rasterio.band(ours, 1), np.empty_like(truth), dst_transform=reference.transform,
                               dst_crs=reference.crs, dst_nodata=np.nan, resampling=warp.Resampling.bilinear)[0]
    found = (moved - truth)[np.isfinite(moved - truth)]
    assert found.size > 0.95 * np.isfinite(truth).sum() and abs(np.median(found)) < 0.1
    assert nmad(found) <= 0.37 and np.mean(abs(found - np.median(found)) < 1) >= 0.952
