"""Running algorithms and pipelines, and remembering their plans."""
import functools
import os
import threading
from dataclasses import dataclass
from typing import Any, Mapping, Optional, Sequence, cast

import numpy as np

from . import _native
from ._devices import Device, Memory, Progress, bytes_in, callback_for, check_process, names_several, session_for
from ._errors import InputError, refuse
from ._inputs import STORED_TYPES, Header, Path, Source, frozen, input_of, layout_of, thawed
from ._result import Result, declared_name, python_name

JOBS_KEPT = 8
SHAPES_KEPT = 4

_lock = threading.Lock()
# The latest last.
_kept: dict[tuple["Request", _native.Session], "Prepared"] = {}


@functools.lru_cache(maxsize=None)
def declaration_of(family: str, name: str) -> Optional[_native.Declaration]:
    known = {"algorithm": _native.algorithms, "simulator": _native.simulators}.get(family, list)()
    return next((each for each in known if each.name == name), None)


def family_and_name(algorithm: Any) -> tuple[str, str]:
    """Of one of this package's functions, its name, a chain or a pipeline's file."""
    if hasattr(algorithm, "declared_as"):
        return algorithm.declared_as
    text = os.fspath(algorithm)
    name = declared_name(text, [each.name for each in _native.algorithms()])
    return ("algorithm", name) if python_name(text).isidentifier() and not os.path.isfile(text) else ("pipeline", text)


@dataclass(frozen=True)
class Request:
    """All that a job is made from."""

    family: str
    name: str
    parameters: tuple[tuple[str, tuple[Any, ...]], ...]
    outputs: tuple[str, ...]
    layout: tuple[tuple[str, Any], ...]
    strict: bool

    @staticmethod
    def of(family: str, name: str, parameters: Mapping[str, Any], outputs: Sequence[str] = (),
           layout: Optional[Mapping[str, Any]] = None, strict: bool = False) -> "Request":
        return Request(family, name,
                       tuple((key, frozen(value, key)) for key, value in parameters.items() if value is not None),
                       (outputs,) if isinstance(outputs, str) else tuple(outputs),
                       tuple((key, tuple(value) if isinstance(value, list) else value)
                             for key, value in (layout or {}).items()), bool(strict))

    def declared(self, name: str) -> str:
        if declaration := declaration_of(self.family, self.name):
            names = [each.name for each in declaration.parameters] + [each.name for each in declaration.outputs]
            return "+".join(declared_name(part, names) for part in name.split("+"))
        step, dot, rest = name.rpartition(".")
        return step + dot + rest.replace("_", "-")

    def job(self, targets: Optional[Mapping[str, Path]] = None) -> _native.Job:
        parameters = {self.declared(key): thawed(value) for key, value in self.parameters}
        return _native.Job.of(self.family, self.name, parameters, [self.declared(name) for name in self.outputs],
                              [(self.declared(name), path) for name, path in (targets or {}).items()],
                              layout_of(**dict(self.layout)), self.strict)


def targets_of(output: Optional[Path], save: Optional[Mapping[str, Path]]) -> dict[str, Path]:
    return {**({"": output} if output else {}), **(save or {})}


class Prepared:
    """A job on a device."""

    def __init__(self, job: _native.Job, session: _native.Session, shapes_kept: int = 1) -> None:
        self.session, self.runner = session, _native.Runner(job, session, shapes_kept)
        self.job = job
        declaration = job.declaration
        self.arguments = [python_name(each.name).replace(" ", "_") for each in input_ports(declaration)] or ["input"]
        self.outputs = [each.name for each in declaration.outputs]

    def inputs_of(self, values: Sequence[Any], header: Optional[Header] = None) -> list[_native.Input]:
        return [input_of(value, self.arguments[min(i, len(self.arguments) - 1)], self.session, None if i else header)
                for i, value in enumerate(values)]

    def run(self, values: Sequence[Any], header: Optional[Header], into: dict[str, Any], on_device: bool,
            follows: bool, report: bool, progress: Progress) -> Result:
        inputs = self.inputs_of(values, header)
        try:
            native = self.runner.run(inputs, into, on_device, follows, report, progress)
        except InputError as error:
            # The library names a file or a parameter. If it names neither, an array is at fault.
            if error.parameter or not values or isinstance(values[0], (str, os.PathLike)):
                raise
            raise InputError(f"`{'`, `'.join(self.arguments)}`: {error}", self.arguments[0]) from None
        return Result(native, self.session)


def input_ports(declaration: _native.Declaration) -> "Sequence[_native.Port | _native.Parameter]":
    if declaration.subject:
        return [declaration.subject]
    return declaration.inputs


def prepared(request: Request, session: _native.Session) -> Prepared:
    key = request, session
    with _lock:
        found = _kept.pop(key, None)
        # A plan may need all the memory that there is.
        while _kept and (len(_kept) >= JOBS_KEPT or session.is_crowded()):
            del _kept[next(iter(_kept))]
    if not found or not found.job.is_current():
        found = Prepared(request.job(), session, SHAPES_KEPT)
    with _lock:
        _kept[key] = found
    return found


def forget() -> None:
    """Let go of the remembered plans, so that their memory on the device can be used again."""
    with _lock:
        _kept.clear()


def call(family: str, name: str, inputs: Sequence[Source], parameters: Mapping[str, Any], *,
         outputs: Sequence[str] = (), header: Optional[Header] = None, layout: Optional[Mapping[str, Any]] = None,
         device: Device = None, memory: Memory = None, strict: bool = False, on_device: bool = False,
         progress: Progress = None, output: Optional[Path] = None, save: Optional[Mapping[str, Path]] = None,
         resume: bool = False) -> Result:
    request = Request.of(family, name, parameters, outputs, layout, strict)
    if not (output or save or resume):
        job = prepared(request, session_for(device, memory, inputs))
        return job.run(inputs, header, {}, on_device, False, True, callback_for(progress))
    if on_device:
        raise refuse("on_device", "outputs that are saved come to the host")
    session = None if names_several(device) else session_for(device, memory, inputs)
    given = [input_of(value, "input", session, None if i else header) for i, value in enumerate(inputs)]
    native = _native.execute(request.job(targets_of(output, save)), given, session, "" if session else device,
                             bytes_in(memory), resume, callback_for(progress))
    # Of the MPI ranks that share tiles, only the first has the result.
    return Result(native) if native else cast(Result, None)


def run(pipeline: Any, *inputs: Source, outputs: Sequence[str] = (), header: Optional[Header] = None,
        layout: Optional[Mapping[str, Any]] = None, device: Device = None, memory: Memory = None, strict: bool = False,
        on_device: bool = False, progress: Progress = None, parameters: Optional[Mapping[str, Any]] = None,
        output: Optional[Path] = None, save: Optional[Mapping[str, Path]] = None, resume: bool = False,
        **more: Any) -> Result:
    """Run a chain such as "lenslet white=w.png ! depth", a pipeline's JSON file, or one algorithm.

    `parameters` sets those of the steps, arrays too, as in {"lenslet.white": white}. The other arguments are those
    that every algorithm's function has.
    """
    return call(*family_and_name(pipeline), inputs, {**(parameters or {}), **more}, outputs=outputs, header=header,
                layout=layout, device=device, memory=memory, strict=strict, on_device=on_device, progress=progress,
                output=output, save=save, resume=resume)


class Plan:
    """An algorithm or pipeline that has been compiled and has its memory. `opticl.plan` makes one."""

    __module__ = "opticl"

    def __init__(self, job: Prepared, header: Optional[Header], on_device: bool, report: bool) -> None:
        self._job, self._header, self._on_device, self._report = job, header, on_device, report
        self._follows = False

    def restart(self) -> None:
        """Forget the earlier frames, for an algorithm that compares with them or adds them up."""
        self._follows = False

    def __call__(self, *inputs: Source, out: Any = None, progress: Progress = None) -> Result:
        """Run it. `out` is an array for the main output to go into, or a dictionary of them by name."""
        check_process()
        follows, self._follows = self._follows, True
        return self._job.run(inputs, self._header, {} if out is None else self._into(out), self._on_device, follows,
                             self._report, None if progress is None else callback_for(progress))

    def _into(self, out: Any) -> dict[str, Any]:
        names = self._job.outputs
        into = {declared_name(name, names): out[name] for name in out} if isinstance(out, dict) else {names[0]: out}
        for array in into.values():
            if not (isinstance(array, np.ndarray) and array.flags.carray and array.dtype in STORED_TYPES):
                raise refuse("out", "a writable NumPy array in C order and this machine's byte order is needed")
        return into


def plan(algorithm: Any, *inputs: Source, outputs: Sequence[str] = (), header: Optional[Header] = None,
         layout: Optional[Mapping[str, Any]] = None, device: Device = None, memory: Memory = None,
         strict: bool = False, on_device: bool = False, report: bool = True,
         parameters: Optional[Mapping[str, Any]] = None, **more: Any) -> Plan:
    """Plan an algorithm or a pipeline for inputs like these, to be called again and again.

    Each input follows the last, as a video's frames do. Without `report`, a call leaves out the algorithm's figures,
    and still warns. The other arguments are as for `run`.
    """
    request = Request.of(*family_and_name(algorithm), {**(parameters or {}), **more}, outputs, layout, strict)
    job = Prepared(request.job(), session_for(device, memory, inputs))
    job.runner.plan(job.inputs_of(inputs, header))
    return Plan(job, header, on_device, report)
