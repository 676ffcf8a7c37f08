"""Batches and streams, as iterators."""
import contextlib
import queue
import threading
from typing import Any, Generator, Iterator, Mapping, Optional, Sequence

import numpy as np

from . import _native
from ._devices import Device, Memory, Progress, bytes_in, callback_for, check_process, choice_of, session_for
from ._errors import BatchError, refuse
from ._inputs import Path, input_of, parts_of, paths_in
from ._jobs import SHAPES_KEPT, Prepared, Request, family_and_name, targets_of
from ._recording import Recording
from ._result import Result, warn


def frames_of(source: Any) -> _native.Input:
    if paths_in(source) or hasattr(source, "__array__"):
        return input_of(source, "source")
    frames = iter(source)

    def next_frame() -> Optional[_native.Input]:
        for frame in frames:
            # A copy, since the reader runs ahead and a camera may use its buffer again.
            values, cards, valid = parts_of(frame, "source")
            return _native.Input.of_array(np.array(values), cards, valid)
        return None
    return _native.Input.of_frames(next_frame)


def stream(algorithm: Any, *sources: Any, output: Optional[Path] = None, save: Optional[Mapping[str, Path]] = None,
           frames: int = 0, drop_frames: bool = False, outputs: Sequence[str] = (),
           layout: Optional[Mapping[str, Any]] = None, device: Device = None, memory: Memory = None,
           strict: bool = False, progress: Progress = None, parameters: Optional[Mapping[str, Any]] = None,
           **more: Any) -> Iterator[Result]:
    """Give a result for each frame of a video, a camera, a folder, a cube or any iterable of arrays.

    `output` records the main output, and `save` any by name. The files appear when the loop ends for any reason.
    `frames` ends it after so many, and `drop_frames` passes over frames rather than fall behind.
    """
    request = Request.of(*family_and_name(algorithm), {**(parameters or {}), **more}, outputs, layout, strict)
    job = Prepared(request.job(targets_of(output, save)), session_for(device, memory))
    running = _native.Stream(job.runner, [frames_of(source) for source in sources], frames, drop_frames)
    callback = callback_for(progress)
    heard: set[str] = set()
    with Recording(running, bool(output or save)) as recording:
        with contextlib.suppress(GeneratorExit):
            while result := recording.next(callback):
                heard.update(result.warnings if len(heard) < 100 else ())
                yield Result(result)
        last = recording.finish(callback)
    warn([each for each in last.warnings if not each.endswith(tuple(heard))] if last else [])


def batch(algorithm: Any, items: Any, *, output: Optional[Path] = None, save: Optional[Mapping[str, Path]] = None,
          resume: bool = False, outputs: Sequence[str] = (), layout: Optional[Mapping[str, Any]] = None,
          device: Device = None, memory: Memory = None, strict: bool = False, progress: Progress = None,
          parameters: Optional[Mapping[str, Any]] = None, **more: Any) -> Iterator[Result]:
    """Give a result for each file, each entry of a folder, or each array. A tuple holds the inputs of one run.

    Files are read, computed and saved at the same time, on several devices with device="all", and each result's
    `inputs` names its own. In `output` and `save`, {name} and {index} stand for the item's. `resume` skips items
    whose files the same inputs and arguments made. A bad file fails alone, and a BatchError at the end tells of it.
    """
    request = Request.of(*family_and_name(algorithm), {**(parameters or {}), **more}, outputs, layout, strict)
    job = request.job(targets_of(output, save))
    files: list[Path] = []
    on_arrays = None
    for item in [items] if isinstance(items, str) or hasattr(items, "__fspath__") else items:
        if paths := paths_in(item):
            files += paths
            continue
        if output or save:
            raise refuse("output", "arrays have no names to save under; call each result's save")
        on_arrays = on_arrays or Prepared(job, session_for(device, memory), SHAPES_KEPT)
        inputs = item if isinstance(item, tuple) else (item,)
        result = on_arrays.run(inputs, None, {}, False, False, True, None)
        result.inputs = inputs
        yield result
    if files:
        settled = _settled_items(job, files, choice_of(device), bytes_in(memory), resume, callback_for(progress))
        yield from _results_of(settled)


def _settled_items(job: _native.Job, files: Sequence[Path], devices: str, memory: Optional[int], resume: bool,
                   progress: Progress) -> Generator[Any, None, None]:
    """The batch runs on a thread of its own, which stops when this is closed."""
    check_process()
    settled: queue.Queue[Any] = queue.Queue(2)
    left = threading.Event()

    def hand_over(*item: Any) -> bool:
        while not left.is_set():
            try:
                settled.put(item, timeout=0.05)
                return True
            except queue.Full:
                continue
        return False

    def work() -> None:
        try:
            _native.run_batch(job, files, devices, memory, resume, hand_over, progress)
            hand_over(None)
        except BaseException as error:
            hand_over(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    try:
        while len(item := settled.get()) > 1:
            yield item
    finally:
        left.set()
        worker.join()
    if item[0]:
        raise item[0]


def _results_of(items: Generator[Any, None, None]) -> Iterator[Result]:
    failures = {}
    with contextlib.closing(items):
        for inputs, native, reason in items:
            if native is None:
                failures[str(inputs[0])] = reason
                continue
            result = Result(native)
            result.inputs = inputs
            yield result
    if failures:
        error = BatchError(f"{len(failures)} item(s) failed; the first: {next(iter(failures.values()))}")
        error.failures = failures
        raise error
