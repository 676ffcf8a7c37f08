"""Writes the files in this folder with other people's writers, so that the tests do not rest on opticl's own.

Needs NumPy, Pillow, tifffile and Astropy. Every array counts up from 0 in C order, times the step in its name.
"""

import gzip
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from astropy.io import fits
from PIL import Image

HERE = Path(__file__).parent


def ramp(dtype: str, *shape: int, step: int = 1) -> Any:
    return (np.arange(math.prod(shape)).reshape(shape) * step).astype(dtype)


def make_npy() -> None:
    for code in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]:
        np.save(HERE / f"big_fortran_{code}.npy", np.asfortranarray(ramp(">" + code, 2, 3, 4)))
    np.save(HERE / "plain.npy", ramp("f4", 2, 3, 4))
    np.save(HERE / "bool.npy", ramp("?", 2))
    np.save(HERE / "records.npy", np.zeros(2, [("a", "f4")]))
    with open(HERE / "version2.npy", "wb") as file:
        np.lib.format.write_array(file, ramp("f4", 2, 3, 4), (2, 0))


def make_pictures() -> None:
    rgb = Image.fromarray(ramp("u1", 4, 5, 3))
    grey = Image.fromarray(ramp("u1", 4, 5))
    for extension in ["png", "bmp", "ppm"]:
        rgb.save(HERE / f"rgb.{extension}")
    rgb.save(HERE / "rgb.jpg", quality=100, subsampling=0)
    rgb.convert("RGBA").save(HERE / "rgba.png")
    rgb.convert("RGBA").save(HERE / "rgba.tif", compression="tiff_lzw")
    rgb.quantize(32).save(HERE / "palette.png")
    rgb.quantize(32).save(HERE / "palette.tif")
    grey.convert("LA").save(HERE / "grey_alpha.png")
    Image.fromarray(ramp("u2", 4, 5, step=3000)).save(HERE / "grey_3000.png")


def make_tiff() -> None:
    tifffile.imwrite(HERE / "pages_1000.tif", ramp("u2", 2, 4, 5, step=1000), byteorder=">", metadata=None)
    tifffile.imwrite(HERE / "tiled.tif", ramp("f4", 20, 18, 3), photometric="rgb", tile=(16, 16), compression="zlib")
    tifffile.imwrite(HERE / "planar.tif", ramp("u2", 4, 5, 3).transpose(2, 0, 1), photometric="rgb",
                     planarconfig="separate", bigtiff=True, rowsperstrip=3)
    tifffile.imwrite(HERE / "shaped.tif", ramp("i2", 2, 3, 4, 5), photometric="minisblack")


def make_fits() -> None:
    cube = fits.PrimaryHDU(ramp("u2", 2, 4, 5, step=1500))
    cube.header["WAVELNTH"] = (706.5, "[nm]")
    cube.header["OBJECT"] = "Sun's disc"
    cube.writeto(HERE / "cube_1500.fits", overwrite=True)
    (HERE / "cube_1500.fits.gz").write_bytes(gzip.compress((HERE / "cube_1500.fits").read_bytes(), mtime=0))
    table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1])])
    images = [fits.ImageHDU(ramp("f4", 4, 5)), fits.ImageHDU(ramp("f8", 3, 2), name="SECOND")]
    fits.HDUList([fits.PrimaryHDU(), table, *images]).writeto(HERE / "extensions.fits", overwrite=True)
    fits.CompImageHDU(ramp("i2", 2, 4, 5)).writeto(HERE / "rice.fits", overwrite=True)
    scaled = fits.PrimaryHDU(np.array([[-20, -18, 99, -14]], "i2"))
    scaled.header.update(BSCALE=0.5, BZERO=10, BLANK=99)
    scaled.writeto(HERE / "scaled_blank.fits", overwrite=True)


if __name__ == "__main__":
    make_npy()
    make_pictures()
    make_tiff()
    make_fits()
