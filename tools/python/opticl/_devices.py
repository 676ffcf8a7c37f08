"""Choosing devices, each of which opens once."""
import os
import threading
from typing import Any, Callable, Optional, Sequence, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import DeviceArray, queue_on
from ._errors import Error, refuse
from ._inputs import Header, Source, is_pyopencl, parts_of, stored
from ._result import Result

#: An index, "gpu", "cpu", part of a name, an entry of `devices()`, or a PyOpenCL context or queue.
Device = Any
Memory = Union[int, str, None]
#: A function of (task, done, total), a tqdm bar, or True for a new one.
Progress = Any

_lock = threading.RLock()
_sessions: dict[tuple[Any, ...], _native.Session] = {}
_used_by: list[int] = []


def check_process() -> None:
    if not _used_by:
        _used_by.append(os.getpid())
    if _used_by[0] != os.getpid():
        raise Error("OpenCL drivers do not survive a fork; start processes with multiprocessing's 'spawn' method")


def devices() -> list[_native.DeviceInfo]:
    """The usable OpenCL devices."""
    check_process()
    return _native.devices()


def choice_of(device: Device) -> str:
    return "" if device is None else str(device.index if isinstance(device, _native.DeviceInfo) else device)


def bytes_in(memory: Memory) -> Optional[int]:
    return None if memory is None else _native.parse_bytes(str(memory))


def _opened(info: _native.DeviceInfo, context: int, limit: Optional[int]) -> _native.Session:
    key = info.index, context, limit
    if key not in _sessions:
        _sessions[key] = _native.Session(info, context, limit)
    return _sessions[key]


def _sharing(context: Any, limit: Optional[int]) -> _native.Session:
    for session in _sessions.values():
        if session.context == context.int_ptr and limit is None:
            return session
    for info in devices():
        if info.int_ptr == context.devices[0].int_ptr:
            return _opened(info, context.int_ptr, limit)
    raise refuse("device", "opticl does not see that context's device; PyOpenCL may use a driver of its own")


def _first_that_opens(choice: str, limit: Optional[int]) -> _native.Session:
    *others, last = _native.select(choice)
    for info in others:
        try:
            return _opened(info, 0, limit)
        except Error:
            continue
    return _opened(last, 0, limit)


def session_for(device: Device = None, memory: Memory = None, inputs: Sequence[Any] = ()) -> _native.Session:
    """Without a choice, inputs that are on a device stay there."""
    check_process()
    for value in inputs if device is None else ():
        value = value.main if isinstance(value, Result) else value
        if isinstance(value, DeviceArray):
            return value.session
        if is_pyopencl(value):
            device = value
    with _lock:
        if is_pyopencl(device):
            return _sharing(getattr(device, "context", device), bytes_in(memory))
        key = choice_of(device) or os.environ.get("OPTICL_DEVICE", ""), bytes_in(memory)
        if key not in _sessions:
            _sessions[key] = _first_that_opens(*key)
        return _sessions[key]


def names_several(device: Device) -> bool:
    return isinstance(device, str) and (device == "all" or "," in device)


def pinned(shape: Sequence[int], dtype: DTypeLike = np.float32, device: Device = None) -> NDArray[Any]:
    """An uninitialised array that the device reads and writes at full speed."""
    return session_for(device).pinned(stored(np.zeros(1, dtype), "dtype"), shape)


def to_device(array: Source, device: Device = None, header: Optional[Header] = None) -> DeviceArray:
    """A copy in a device's memory, with NaN for missing values."""
    session = session_for(device)
    return DeviceArray(session, *session.put(_native.Input.of_array(*parts_of(array, "array", header))))


def pyopencl_queue(device: Device = None) -> Any:
    """A new PyOpenCL queue in the context that opticl uses."""
    return queue_on(session_for(device))


def callback_for(progress: Progress) -> Optional[Callable[[str, int, int], Any]]:
    if progress is True:
        from tqdm.auto import tqdm
        progress = tqdm()
    if not hasattr(progress, "update"):
        return progress or None

    def show(task: str, done: int, total: int) -> None:
        progress.desc, progress.total = task, total
        progress.update(done - progress.n)
    return show
