from __future__ import annotations

import os
import pathlib
from typing import Any, Callable, Mapping, Optional, Sequence

from numpy.typing import NDArray

_Path = str | os.PathLike[str]
_Cards = list[tuple[str, bool | int | float | str]]
_Progress = Optional[Callable[[str, int, int], Any]]

version: str


class Port:
    name: str
    help: str


class Parameter:
    name: str
    help: str
    unit: str
    default: str
    choices: list[str]
    may_stand_alone: bool
    range: tuple[float, float]
    type: str


class Declaration:
    name: str
    summary: str
    inputs: list[Port]
    outputs: list[Port]
    parameters: list[Parameter]
    subject: Optional[Parameter]
    works_in_tiles: bool


class DeviceInfo:
    index: int
    name: str
    type: str
    vendor: str
    platform: str
    opencl_version: str
    driver_version: str
    compute_units: int
    memory_bytes: int
    int_ptr: int


class DeviceArray:
    shape: list[int]
    dtype: str
    @staticmethod
    def borrowed(buffer: int, dtype: str, shape: Sequence[int], /) -> DeviceArray: ...


class Input:
    @staticmethod
    def of_texts(texts: Sequence[_Path], /) -> Input: ...
    @staticmethod
    def of_array(values: NDArray[Any], cards: _Cards, valid: Optional[NDArray[Any]]) -> Input: ...
    @staticmethod
    def of_device(array: DeviceArray, cards: _Cards, /) -> Input: ...
    @staticmethod
    def of_frames(next_frame: Callable[[], Optional[Input]], /) -> Input: ...


class Layout:
    @staticmethod
    def of(views: Optional[tuple[int, int]], shape: Optional[Sequence[int]], dtype: str, offset: int,
           big_endian: Optional[bool]) -> Layout: ...

    def with_meaning(self, nodata: Optional[float], stored_values: bool, bands_first: Optional[bool],
                     allow_network: bool) -> Layout: ...


class Look:
    @staticmethod
    def of(range: Optional[tuple[float, float]], colour_map: str) -> Look: ...


class Output:
    name: str
    labels: list[str]
    on_device: Optional[DeviceArray]
    is_held: bool
    def values(self) -> NDArray[Any]: ...
    def cards(self) -> _Cards: ...
    def png(self) -> Optional[bytes]: ...


class Result:
    warnings: list[str]
    names: list[str]
    def output(self, name: str, /) -> Output: ...
    def json(self) -> str: ...
    def save(self, name: str, path: _Path, look: Look, /) -> None: ...


class Session:
    context: int
    def __init__(self, device: DeviceInfo, context: int, memory: Optional[int]) -> None: ...
    def is_crowded(self) -> bool: ...
    def allocations(self) -> int: ...
    def pinned(self, like: NDArray[Any], shape: Sequence[int], /) -> NDArray[Any]: ...
    def put(self, array: Input, /) -> tuple[DeviceArray, _Cards]: ...
    def fetch(self, array: DeviceArray, /) -> NDArray[Any]: ...
    def disown(self, array: DeviceArray, /) -> int: ...


class Job:
    declaration: Declaration
    def is_current(self) -> bool: ...

    @staticmethod
    def of(family: str, name: str, parameters: Mapping[str, Input], outputs: Sequence[str],
           targets: Sequence[tuple[str, _Path]], layout: Layout, strict: bool, /) -> Job: ...


class Runner:
    def __init__(self, job: Job, session: Session, plans_kept: int, /) -> None: ...
    def plan(self, inputs: Sequence[Input], /) -> None: ...

    def run(self, inputs: Sequence[Input], into: dict[str, NDArray[Any]], on_device: bool, follows: bool, report: bool,
            progress: _Progress) -> Result: ...


class Stream:
    is_endless: bool
    def __init__(self, runner: Runner, inputs: Sequence[Input], frames: int, drop_frames: bool, /) -> None: ...
    def next(self, progress: _Progress) -> Optional[Result]: ...
    def finish(self, progress: _Progress) -> Result: ...
    def salvage(self) -> None: ...
    def close(self) -> None: ...


def algorithms() -> list[Declaration]: ...
def simulators() -> list[Declaration]: ...
def devices() -> list[DeviceInfo]: ...
def select(choice: str, /) -> list[DeviceInfo]: ...
def load_plugin(path: _Path, /) -> None: ...
def load_plugin_path() -> None: ...
def suggestion(unknown: str, names: Sequence[str], /) -> str: ...
def parse_bytes(text: str, /) -> int: ...
def write(path: _Path, array: Input, look: Look, /) -> None: ...


def read(paths: Sequence[_Path], kind: str, layout: Layout,
         /) -> tuple[NDArray[Any], _Cards, list[str], list[pathlib.Path]]: ...


def execute(job: Job, inputs: Sequence[Input], session: Optional[Session], devices: str, memory: Optional[int],
            resume: bool, progress: _Progress) -> Optional[Result]: ...


def run_batch(job: Job, inputs: Sequence[_Path], devices: str, memory: Optional[int], resume: bool,
              settled: Callable[..., bool], progress: _Progress) -> None: ...
