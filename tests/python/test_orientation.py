"""Photographs without poses: rendered through OpenCV's camera and tagged by Pillow, simulated, and real."""
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from PIL.TiffImagePlugin import IFDRational
from rasterio import warp
from scipy import ndimage
from scipy.spatial.transform import Rotation

import opticl

cv2 = pytest.importorskip("cv2")
needs_data = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="OPTICL_TEST_DATA is not set")
DATA = Path(os.environ.get("OPTICL_TEST_DATA", "")) / "stereo"
UTM, ORIGIN = "EPSG:32632", np.array([600_000, 5_000_000, 0])
SIZE, FOCAL, DISTORTION = (320, 240), 280, np.array([-0.06, 0.02, 0.001, 0, 0])
MATRIX = np.array([[FOCAL, 0, 160.5], [0, FOCAL, 118], [0, 0, 1]])
TEXTURE = sum(ndimage.gaussian_filter(np.random.default_rng(s).normal(size=(1024, 1024)), s) * s for s in (2, 4, 9))


def height(x, y):
    return 300 + 6 * np.sin(x / 17) * np.cos(y / 23) + 0.03 * x


def project(points, rotation, place):
    return cv2.projectPoints(np.array(points) - place, cv2.Rodrigues(rotation)[0], np.zeros(3), MATRIX,
                             DISTORTION)[0][:, 0]


def tags_at(place):
    (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", *(place + ORIGIN)[:2, None])
    tags = Image.Exif()
    east, north = ((int(each), IFDRational(round(each % 1 * 6e8), 10**7), 0) for each in (longitude, latitude))
    tags[0x8825] = {1: "N", 2: north, 3: "E", 4: east, 6: IFDRational(round(place[2] * 1000), 1000)}
    return tags


def fly(strips=3, pitch=0, gps=True, drift=0):
    """Saves photos/, and gives each one's rotation and place."""
    os.mkdir("photos")
    random = np.random.default_rng(1)
    pixels = np.indices(SIZE[::-1])[::-1].reshape(2, 1, -1).T.astype(float).copy()
    tangents = cv2.undistortPoints(pixels, MATRIX, DISTORTION).reshape(*SIZE[::-1], 2)
    poses = []
    for i in range(5 * strips):
        strip, step = divmod(i, 5)
        angles = random.normal([180 * strip, pitch, 0], 2)
        rotation = np.diag([1, -1, -1]) @ Rotation.from_euler("ZXY", angles, degrees=True).as_matrix().T
        place = random.normal([40 * strip, 22 * (4 - step if strip % 2 else step), 400], 1.5)
        rays = np.insert(tangents, 2, 1, 2) @ rotation
        z = np.full(SIZE[::-1], 300.0)
        for _ in range(12):
            x, y, _ = (place + rays * ((z - place[2]) / rays[..., 2])[..., None]).transpose(2, 0, 1)
            z = height(x, y)
        light = 128 + 70 * ndimage.map_coordinates(TEXTURE, [y * 3, x * 3], order=1, mode="grid-wrap")
        reading = place + random.normal([0, 0, drift * (i / (5 * strips - 1) - 0.5)], 0.3)
        tags = tags_at(reading) if gps else Image.Exif()
        tags[0x8769] = {0xA405: round(FOCAL * 43.27 / 400)}
        Image.fromarray(random.normal(light, 2).clip(0, 255).astype("u1")).save(f"photos/{i}.jpg", exif=tags,
                                                                                quality=93)
        poses.append((rotation, place))
    return poses


def marks_of(poses):
    """Rows of a point's name, its coordinates, a file's name and a pixel."""
    places = [(x, y) for x in (-10, 40, 90) for y in (0, 45, 90)]
    for number, point in enumerate((x, y, height(x, y)) for x, y in places):
        for i, pose in enumerate(poses):
            pixel = project([point], *pose)[0]
            if (pixel > 5).all() and (pixel < np.array(SIZE) - 5).all():
                yield f"P{number}", point + ORIGIN, f"{i}.jpg", pixel


def write_list(rows):
    lines = [" ".join(map(str, [*point, *pixel, file, name])) for name, point, file, pixel in rows]
    Path("gcp.txt").write_text("\n".join(["WGS84 UTM 32N", *lines]))


def position_errors(result, poses):
    return np.linalg.norm(result.block[:, :3] - ORIGIN - [place for _, place in poses], axis=1)


def height_errors(name):
    with rasterio.open(name) as file:
        heights = file.read(1)
        rows, columns = np.nonzero(np.isfinite(heights))
        assert file.crs == UTM and len(rows) > 0.5 * heights.size
        return heights[rows, columns] - height(*(file.transform * (columns + 0.5, rows + 0.5) - ORIGIN[:2, None]))


def test_a_folder_of_photographs_becomes_a_map(command):
    fly()
    report = command("dem", "photos", "--strict", "-o", "dsm.tif", "--save", "ortho=ortho.tif")
    errors = height_errors("dsm.tif")
    assert report["oriented"] == 15 and abs(np.median(errors)) < 1.5
    assert np.median(abs(errors - np.median(errors))) < 0.3
    command("orient", "photos", "-o", "block/")
    command("dem", "block", "--strict", "-o", "again.tif")
    command("run", "orient ! dem", "photos", "--strict", "-o", "chain.tif")
    for name in "again.tif", "chain.tif":
        assert np.median(height_errors(name)) == pytest.approx(np.median(errors), abs=0.01)


@pytest.mark.parametrize("flight", [{"pitch": 35}, {"drift": 50}])
def test_oblique_pictures_and_drifting_heights(flight):
    poses = fly(**flight)
    result = opticl.orient("photos")
    assert position_errors(result, poses).max() < (3 if "drift" in flight else 1)
    assert result.report["gps_drift_m"] == pytest.approx(flight.get("drift", 0), abs=5)


def test_an_rtk_receivers_xmp_goes_before_exif():
    poses = fly()
    for i, (_, place) in enumerate(poses):
        # It has no fix for one picture, and says so.
        reading, sigma = (place + [8, 0, 0], 10) if i == 3 else (place, 0.01)
        (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", *(reading + ORIGIN)[:2, None])
        facts = {"GpsLongtitude": longitude, "GpsLatitude": latitude, "AbsoluteAltitude": reading[2],
                 "RtkStdLon": sigma, "RtkStdLat": sigma, "RtkStdHgt": sigma}
        attributes = " ".join(f'drone-dji:{key}="{value:+}"' for key, value in facts.items())
        xmp = f"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta><rdf:Description {attributes}/></x:xmpmeta>".encode()
        jpeg = Path(f"photos/{i}.jpg").read_bytes()
        segment = b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp
        Path(f"photos/{i}.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
    errors = position_errors(opticl.orient("photos"), poses)
    assert np.median(errors) < 0.03 and errors.max() < 0.5


def test_pictures_may_be_turned_resized_or_strangers():
    poses = fly()
    for i, change in (2, lambda picture: picture.rotate(90, expand=True)), (7,
                                                                            lambda picture: picture.resize((480, 360))):
        with Image.open(f"photos/{i}.jpg") as picture:
            change(picture).save(f"photos/{i}.jpg", exif=picture.info["exif"], quality=95)
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (240, 320), "u1")).save("photos/<b>cat.jpg")
    with pytest.warns(opticl.ResultWarning, match="do not connect.*cat.jpg"):
        result = opticl.orient("photos", save={"summary": "report.html"})
    assert position_errors(result, poses).max() < 1.5
    page = Path("report.html").read_text()
    assert "&#60;b&#62;cat.jpg" in page and "<b>" not in page and page.count("Focal length") == 4


def test_control_points_place_a_block_without_gps():
    poses = fly(gps=False)
    with pytest.warns(opticl.ResultWarning, match="frame of its own"):
        assert opticl.orient("photos").report["oriented"] == 15
    rows = list(marks_of(poses))
    write_list(rows)
    result = opticl.orient("photos", gcp="gcp.txt", check_points="P1,P5")
    assert result.report["check_rms_m"] < 0.2 and position_errors(result, poses).max() < 1

    points = {f"{name},{y},{x},{z}" for name, (x, y, z), *_ in rows}
    Path("points.csv").write_text("\n".join([f"# CoordinateSystem: {rasterio.CRS.from_user_input(UTM).wkt}",
                                             "#Label,Northing,Easting,Altitude", *sorted(points)]))
    Path("marks.csv").write_text("".join(f"{file},{name},{x + 0.5},{y + 0.5}\n" for name, _, file, (x, y) in rows))
    again = opticl.orient("photos", gcp="points.csv,marks.csv", check_points="P1,P5")
    assert again.report["check_rms_m"] == pytest.approx(result.report["check_rms_m"], abs=1e-3)


@pytest.mark.parametrize("gps", [True, False])
def test_wrong_marks_and_points_are_named_and_left_out(gps):
    poses = fly(gps=gps)
    rows = [(name, point + [6 * (name == "P2"), 0, 0], file, pixel + 15 * ((name, file) == ("P4", "7.jpg")))
            for name, point, file, pixel in marks_of(poses)]
    write_list(rows)
    with pytest.warns(opticl.ResultWarning):
        result = opticl.orient("photos", gcp="gcp.txt", check_points="P7")
    assert len(result.warnings) == 2 and "P4 is marked wrongly in 7.jpg" in result.warnings[0]
    assert "P2" in result.warnings[1]
    assert result.report["check_rms_m"] < 0.2


def test_given_poses_are_refined():
    poses = fly(gps=False)
    random = np.random.default_rng(2)
    rows = [[f"photos/{i}.jpg", *random.normal(place + ORIGIN, 0.5),
             *random.normal(Rotation.from_matrix(rotation.T @ np.diag([1, -1, -1])).as_euler("XYZ", True), 1)]
            for i, (rotation, place) in enumerate(poses)]
    Path("cameras.txt").write_text("\n".join(" ".join(map(str, row)) for row in rows))
    result = opticl.orient("cameras.txt", crs=UTM, focal_length=2.8, pixel_size=10)
    assert result.report["reprojection_px"] < 0.3 and np.median(position_errors(result, poses)) < 0.45
    opticl.simulate.aerial(size=256).save("strip/project.epp")
    assert opticl.orient("strip/project.epp", check_points="P03,P10").report["check_rms_m"] < 2 * 2255 / 256


def test_a_folder_that_is_no_block_is_refused():
    for seed in range(3):
        opticl.write(f"pets/{seed}.png", (128 + 70 * TEXTURE[300 * seed:][:200, :200]).clip(0, 255).astype("u1"))
    with pytest.raises(opticl.InputError, match="not a block"):
        opticl.orient("pets")
    for seed in range(1, 3):
        shutil.copy("pets/0.png", f"pets/{seed}.png")
    with pytest.raises(opticl.InputError, match="one place"):
        opticl.orient("pets")


def test_a_level_that_nothing_fixes_is_warned_of():
    opticl.simulate.aerial(size=256, photographs=2, relief=0).save("photos/")
    for path in Path("photos").glob("*.jpg"):
        with Image.open(path) as picture:
            tags = Image.Exif()
            tags[0x8825] = picture.getexif().get_ifd(0x8825)
            picture.save(path, exif=tags, quality=95)
    with pytest.warns(opticl.ResultWarning) as heard:
        opticl.orient("photos")
    assert "level only to" in str(heard[0].message)


def test_simulated_check_points_are_within_two_pixels():
    opticl.simulate.aerial(size=320, photographs=12, strips=3, radial=1e-6, gps_noise=2, gps_drift=40).save("photos/")
    names = sorted({line.split()[-1] for line in Path("photos/gcp_list.txt").read_text().splitlines()[1:]})
    checks = ",".join(name for index, name in enumerate(names) if index % 5)
    report = opticl.orient("photos", gcp="photos/gcp_list.txt", check_points=checks).report
    assert report["oriented"] == 12 and report["check_rms_m"] < 2 * report["ground_sample_distance_m"]


@needs_data
def test_a_real_quadcopter_block_matches_its_reference(command):
    report = command("dem", DATA / "drone_brighton", "--strict", "-o", "dsm.tif")
    with rasterio.open(DATA / "drone_brighton/reference_dsm.tif") as reference, rasterio.open("dsm.tif") as ours:
        truth = reference.read(1, masked=True).filled(np.nan)
        errors = warp.reproject(rasterio.band(ours, 1), np.empty_like(truth), dst_transform=reference.transform,
                                dst_crs=reference.crs, dst_nodata=np.nan,
                                resampling=warp.Resampling.bilinear)[0] - truth
    level = np.nanmedian(errors)
    errors = abs(errors[np.isfinite(errors)] - level)
    assert report["oriented"] == 18 and abs(level) < 2
    assert 1.4826 * np.median(errors) <= 0.18 and np.mean(errors < 1) >= 0.98


@needs_data
def test_real_fixed_wing_and_aircraft_blocks():
    report = opticl.orient(DATA / "drone_seneca").report
    assert report["oriented"] == 30 and report["reprojection_px"] <= 0.35
    folder = DATA / "strasbourg_gcp"
    # Its files state no lens, and its control points are all at one height.
    with pytest.warns(opticl.ResultWarning, match="focal length is fixed only"):
        report = opticl.orient(folder, gcp=folder / "gcp_list.txt",
                               check_points="B4.1,B3.11,B5.8,B5.11,B6.10,B4.13").report
    assert report["oriented"] == 5 and report["check_rms_xyz_m"][2] < 1
