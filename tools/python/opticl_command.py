"""Starts the `opticl` program that came with the package, without importing the package."""
import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "opticl", "bin", "opticl")
    if (rasterio := find_spec("rasterio")) and rasterio.origin:
        os.environ.setdefault("OPTICL_RASTERIO", os.path.dirname(os.path.dirname(rasterio.origin)))
    if sys.platform == "win32":
        import subprocess
        # The program gets Ctrl-C too, and needs time to stop in good order.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call([program + ".exe", *sys.argv[1:]]))
    # Python ignores these two, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["opticl", *sys.argv[1:]])
