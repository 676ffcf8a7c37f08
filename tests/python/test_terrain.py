"""Terrain from pictures that are rendered through GDAL's and OpenCV's cameras, and from real ones."""
import json
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cameras import (DATA, DOWN, LENS, ORIGIN, TEXTURE, UTM, assert_right, cv2, errors, flight, height, ndimage,
                     needs_data, nmad, rasterio, satellite, warp, write_colmap)
from scipy.spatial.transform import Rotation

import opticl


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


@needs_data
def test_a_real_satellite_pair_is_as_good_as_cars(command):
    folder = DATA / "satellite_reunion"
    command("dem", folder / "img_01.tif", folder / "img_02.tif", "--strict", "-o", "dsm.tif")
    with rasterio.open(folder / "reference_dsm.tif") as reference, rasterio.open("dsm.tif") as ours:
        truth = reference.read(1, masked=True).filled(np.nan)
        moved = warp.reproject(rasterio.band(ours, 1), np.empty_like(truth), dst_transform=reference.transform,
                               dst_crs=reference.crs, dst_nodata=np.nan, resampling=warp.Resampling.bilinear)[0]
    found = (moved - truth)[np.isfinite(moved - truth)]
    assert found.size > 0.95 * np.isfinite(truth).sum() and abs(np.median(found)) < 0.1
    assert nmad(found) <= 0.37 and np.mean(abs(found - np.median(found)) < 1) >= 0.952


def test_opensfm_geocoords_are_whole_map_coordinates(command):
    (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", [ORIGIN[0] + 40], [ORIGIN[1]])
    camera = dict(projection_type="brown", width=240, height=180, focal_x=200 / 240, focal_y=200 / 240, c_x=-1 / 240,
                  c_y=1.5 / 240, **dict(zip(["k1", "k2", "p1", "p2"], LENS[1])))
    shots = {name: dict(camera="one", rotation=list(cv2.Rodrigues(rotation)[0].ravel()),
                        translation=list(-rotation @ (place + ORIGIN))) for name, rotation, place in flight()}
    lla = dict(longitude=longitude, latitude=latitude, altitude=50)
    Path("geocoords.json").write_text(json.dumps([dict(cameras={"one": camera}, shots=shots, reference_lla=lla)]))
    command("dem", "geocoords.json", "--strict", "-o", "dsm.tif")
    assert_right("dsm.tif")


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_metashape_reference_names_its_system_and_may_have_unaligned_cameras(separator, caplog):
    rows = [["#Label", "X/Easting", "Y/Northing", "Z/Altitude", "X_est", "Y_est", "Z_est", "Omega_est", "Phi_est",
             "Kappa_est"],
            ["lost.png", 600_000, 5_000_000, 400, *[""] * 6]]
    for name, rotation, place in flight(lens=(np.array([[200, 0, 119.5], [0, 200, 89.5], [0, 0, 1]]), np.zeros(4))):
        angles = Rotation.from_matrix(rotation.T @ DOWN).as_euler("XYZ", degrees=True)
        rows.append([name, *(place + ORIGIN + 3), *(place + ORIGIN), *angles])
    Path("reference.txt").write_text(f"# CoordinateSystem: {rasterio.CRS.from_string(UTM).to_wkt()}\n" +
                                     "\n".join(separator.join(map(str, row)) for row in rows))
    with caplog.at_level("INFO"):
        opticl.dem("reference.txt", focal_length=2, pixel_size=10).save("dsm.tif")
    assert "not aligned: lost.png" in caplog.text and rasterio.open("dsm.tif").crs == UTM
    assert_right("dsm.tif")
