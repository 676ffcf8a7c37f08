"""Pictures that opticl reads and writes, against other programs' codecs."""
import shutil
import subprocess

import numpy as np
import pytest

import opticl

cv2 = pytest.importorskip("cv2")
Image = pytest.importorskip("PIL.Image")

PICTURE = np.random.default_rng(1).integers(0, 256, (13, 21, 3), "u1")


def read_by_opencv(name):
    picture = cv2.imread(name, cv2.IMREAD_UNCHANGED)
    return picture[..., ::-1] if picture.ndim == 3 else picture


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_bmp_of_each_depth(mode):
    picture = Image.fromarray(PICTURE).convert(mode)
    picture.save("a.bmp")
    np.testing.assert_array_equal(opticl.read("a.bmp"), picture.convert("L" if mode in "1L" else "RGB"))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="skipped: ffmpeg is not installed")
def test_bmp_of_packed_colours():
    cv2.imwrite("a.png", PICTURE[..., ::-1])
    subprocess.run("ffmpeg -v error -i a.png -pix_fmt rgb565le a.bmp".split(), check=True)
    np.testing.assert_allclose(np.asarray(opticl.read("a.bmp"), int), Image.open("a.bmp"), atol=1)


def test_bmp_of_runs():
    Image.fromarray(PICTURE[:3, :6, 0]).save("a.bmp")
    header = bytearray(open("a.bmp", "rb").read(14 + 40 + 1024))
    header[30] = 1
    runs = [2, 7, 0, 3, 1, 2, 3, 0, 1, 9, 0, 0] + [0, 2, 4, 1] + [2, 5, 0, 1]
    open("a.bmp", "wb").write(header + bytes(runs))
    assert opticl.read("a.bmp").tolist() == [[0, 0, 0, 0, 5, 5], [0] * 6, [7, 7, 1, 2, 3, 9]]


@pytest.mark.parametrize("name, picture", [
    ("a.bmp", PICTURE), ("a.bmp", PICTURE[..., 0]), ("a.ppm", PICTURE), ("a.pgm", PICTURE[..., 0]),
    ("a.ppm", PICTURE.astype("u2") * 255)])
def test_written_pictures_are_whole(name, picture):
    opticl.write(name, picture)
    np.testing.assert_array_equal(read_by_opencv(name), picture)


def test_jpeg_is_as_opencv_writes_it():
    opticl.write("a.jpg", PICTURE)
    cv2.imwrite("b.jpg", PICTURE[..., ::-1])
    np.testing.assert_array_equal(read_by_opencv("a.jpg"), read_by_opencv("b.jpg"))
