"""Loads the compiled module, or says which package the system lacks."""
import os
import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parent

if sys.platform == "win32":
    os.add_dll_directory(str(PACKAGE / "bin"))

# A wheel looks for rasterio's GDAL beside itself.
if (PACKAGE / "bin").is_dir() and (rasterio := find_spec("rasterio")) and rasterio.origin:
    if (site := Path(rasterio.origin).parent.parent) != PACKAGE.parent:
        os.environ.setdefault("OPTICL_RASTERIO", str(site))

try:
    from . import _native as native
except ImportError as error:
    if sys.platform == "win32":
        raise ImportError(f"opticl needs OpenCL.dll, which comes with the GPU's driver from NVIDIA, AMD or Intel: "
                          f"{error}") from None
    rows = (line.split() for line in Path(__file__).with_name("packages.txt").read_text().splitlines())
    packages = [package for library, package in rows if f"lib{library}".lower() in str(error).lower()]
    if not packages:
        raise
    raise ImportError(f"opticl needs a library that this system lacks: {error}. "
                      f"On Debian or Ubuntu: sudo apt-get install {packages[0]}") from None

native.load_plugin_path()
__all__ = ["native"]
