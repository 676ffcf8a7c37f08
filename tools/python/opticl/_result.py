import base64
import html
import json
import os
import sys
import warnings
from typing import Any, Iterator, Optional, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import DeviceArray, described
from ._errors import ResultWarning


def python_name(name: str) -> str:
    return name.replace("-", "_")


def declared_name(name: str, declared: Sequence[str]) -> str:
    """An unknown name is left for the library to refuse."""
    return next((each for each in declared if python_name(each) == name), name)


def warn(sentences: Sequence[str]) -> None:
    """Warn at the nearest line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for sentence in sentences:
        warnings.warn(sentence, ResultWarning, level)


def look_of(range: Optional[tuple[float, float]], colour_map: Optional[str]) -> _native.Look:
    return _native.Look.of(range, (colour_map or "").lower().replace("gray", "grey"))


class Result:
    """The outputs of one run, as attributes and by name. To NumPy, and as an input, it is its main output."""

    __module__ = "opticl"
    #: For an item of a batch, what it was made from.
    inputs: Sequence[Any] = ()

    def __init__(self, native: _native.Result, session: Optional[_native.Session] = None) -> None:
        self._native, self._session = native, session
        self._arrays: dict[str, Any] = {}
        self._json: Optional[str] = None
        #: Empty when the result can be trusted.
        self.warnings = native.warnings
        if self.warnings:
            warn(self.warnings)

    @property
    def report(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return json.loads(self._json or self._native.json())

    @property
    def main(self) -> Any:
        return self[self._native.names[0]]

    def keys(self) -> list[str]:
        return [python_name(name) for name in self._native.names]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Any:
        if name not in self._arrays:
            output = self._output(name)
            held = output.on_device
            self._arrays[name] = (DeviceArray(self._session, held, output.cards()) if held and self._session
                                  else described(output.values(), output.cards()))
        return self._arrays[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.keys()]

    def __array__(self, dtype: DTypeLike = None, copy: Optional[bool] = None) -> NDArray[Any]:
        return np.array(self.main, dtype) if copy else np.asarray(self.main, dtype)

    def __getstate__(self) -> dict[str, Any]:
        """Outputs on a device come to the host."""
        fetched = {name: self[name].get() for name in self if self._output(name).on_device}
        return {**vars(self), "_session": None, "_arrays": fetched, "_json": self._json or self._native.json()}

    def to_xarray(self, output: Optional[str] = None) -> Any:
        """An output, by default the main one, as an `xarray.DataArray` with its coordinates."""
        name = python_name(self._output(output).name)
        return self[name].to_xarray(name)

    def labels(self, output: Optional[str] = None) -> list[str]:
        """The names of a table's columns, or of a stack's planes."""
        return self._output(output).labels

    def save(self, path: "str | os.PathLike[str]", output: Optional[str] = None, *,
             range: Optional[tuple[float, float]] = None, colour_map: Optional[str] = None) -> None:
        """Save an output, by default the main one, with its coordinates. The extension picks the format."""
        self._native.save(self._output(output).name, path, look_of(range, colour_map))

    def _output(self, name: Optional[str]) -> _native.Output:
        names = self._native.names
        if name is not None and name not in names and name not in self.keys():
            raise KeyError(f"the result has {', '.join(self.keys())} and no {name}; `outputs` asks for more")
        return self._native.output(declared_name(name, names) if name else names[0])

    def __repr__(self) -> str:
        outputs = ", ".join(f"{name} {self[name].dtype} {self[name].shape}"
                            if name in self._arrays or self._output(name).is_held else name for name in self)
        return f"<opticl.Result of {self.report['algorithm']}: {outputs}>"

    def _repr_png_(self) -> Optional[bytes]:
        return next(filter(None, (self._output(name).png() for name in self)), None)

    def _repr_html_(self) -> str:
        parts = [f"<p><code>{html.escape(repr(self))}</code></p>"]
        parts += [f"<p><strong>Warning:</strong> {html.escape(sentence)}</p>" for sentence in self.warnings]
        for name in self:
            if picture := self._output(name).png():
                parts.append(f'<figure style="display:inline-block"><img style="max-height:24em" src="data:image/png;'
                             f'base64,{base64.b64encode(picture).decode()}"><figcaption>{html.escape(name)}'
                             "</figcaption></figure>")
        return "".join(parts)
