"""Loads the compiled module, or says which package the system lacks."""
from pathlib import Path

try:
    from . import _native as native
except ImportError as error:
    rows = (line.split() for line in Path(__file__).with_name("packages.txt").read_text().splitlines())
    packages = [package for library, package in rows if f"lib{library}".lower() in str(error).lower()]
    if not packages:
        raise
    raise ImportError(f"opticl needs a library that this system lacks: {error}. "
                      f"On Debian or Ubuntu: sudo apt-get install {packages[0]}") from None

native.load_plugin_path()
__all__ = ["native"]
