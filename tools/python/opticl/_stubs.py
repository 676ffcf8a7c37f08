"""Writes the type stubs of the generated functions into a folder, for the build."""
import inspect
import sys
import textwrap
from pathlib import Path
from types import ModuleType

from . import algorithms, simulate

IMPORTS = """from typing import Any, Literal, Mapping, Sequence

from ._devices import Device, Memory, Progress
from ._inputs import Header, Path, Source
from ._result import Result
"""


def stub_of(module: ModuleType) -> str:
    lines = [IMPORTS, f"__all__ = {module.__all__}"]
    for name in module.__all__:
        function = getattr(module, name)
        parameters = inspect.signature(function).parameters.values()
        inputs = [f"{each.name}: {each.annotation}" for each in parameters if each.kind != each.KEYWORD_ONLY]
        keywords = [f"{each.name}: {each.annotation} = {each.default!r}" for each in parameters
                    if each.kind == each.KEYWORD_ONLY]
        lines += ["", f"def {name}({', '.join([*inputs, '*', *keywords])}) -> Result:",
                  textwrap.indent(f'r"""{function.__doc__}\n"""', "    ")]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name, generated in {"algorithms": algorithms, "simulate": simulate}.items():
        Path(sys.argv[1], name + ".pyi").write_text(stub_of(generated))
