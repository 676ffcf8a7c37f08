"""Optical imaging on any OpenCL device: NumPy in, NumPy out.

Each algorithm is a function, such as `opticl.depth`, and `opticl.simulate` has the generators of test data.
"""
import os as _os

from ._loading import native as _library
from . import _functions, algorithms, simulate
from ._arrays import Array, DeviceArray
from ._devices import devices, pinned, pyopencl_queue, to_device
from ._errors import BatchError, Error, InputError, ResultWarning
from ._files import read, write
from ._jobs import Plan, forget, plan, run
from ._result import Result
from ._series import batch, stream
from .algorithms import *  # noqa: F401, F403

__version__: str = _library.version
__all__ = ["Array", "BatchError", "DeviceArray", "Error", "InputError", "Plan", "Result", "ResultWarning", "batch",
           "devices", "forget", "load_plugin", "pinned", "plan", "pyopencl_queue", "read", "run", "simulate", "stream",
           "to_device", "write"]
__all__ += algorithms.__all__


def load_plugin(path: "str | _os.PathLike[str]") -> None:
    """Add the algorithms of a shared library to this package, as functions."""
    _library.load_plugin(path)
    _functions.define(vars(algorithms), "algorithm")
    for name in algorithms.__all__:
        globals().setdefault(name, getattr(algorithms, name))
