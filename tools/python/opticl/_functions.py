"""Makes a function, with its signature and docstring, from a declaration."""
import inspect
import json
import keyword
import math
import re
import textwrap
from typing import Any, Callable

from . import _native
from ._jobs import call, declaration_of, input_ports
from ._result import Result, python_name

# By a parameter's type: its annotation, and how to read its default.
TYPES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "flag": ("bool", bool),
    "integer": ("int", int),
    "number": ("float", float),
    "sweep": ("tuple[float, float, int] | str", lambda text: tuple(map(json.loads, text.split(":")))),
    "grid": ("tuple[int, int] | int | str", lambda text: tuple(map(int, text.split("x")))),
    "interval": ("tuple[float, float] | str", lambda text: tuple(map(float, text.split(":")))),
    "numbers": ("Sequence[float] | float | str", lambda text: tuple(map(float, text.split(",")))),
    "text": ("str", str),
    "choice": ("", str),
    "array": ("Source", str),
    "attachment": ("Source", str),
}

# Name, annotation, default and help.
Argument = tuple[str, str, Any, str]
FOR_INPUTS: list[Argument] = [
    ("header", "Header | None", None, "FITS keywords, or a rasterio profile, for the first input"),
    ("layout", "Mapping[str, Any] | None", None, "how files are laid out, in the words of `opticl.read`"),
]
FOR_ALL: list[Argument] = [
    ("outputs", "Sequence[str]", (), "those to make besides the main one"),
    ("device", "Device", None, "an index, 'gpu', 'cpu', part of a name or a PyOpenCL queue; by default the fastest"),
    ("memory", "Memory", None, "the most device memory to use, such as '2GiB'"),
    ("strict", "bool", False, "raise InputError in place of any warning"),
    ("on_device", "bool", False, "leave the outputs on the device"),
    ("progress", "Progress", None, "a function of (task, done, total), a tqdm bar, or True for a new one"),
    ("output", "Path | None", None, "a file for the main output; terrain then goes there tile by tile"),
    ("save", "Mapping[str, Path] | None", None, "files for outputs by name"),
]
FOR_TILES: list[Argument] = [
    ("resume", "bool", False, "keep the tiles that the same inputs and arguments made for `output` before"),
]


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name) + "_" * keyword.iskeyword(name)


def argument_for(parameter: _native.Parameter) -> Argument:
    annotation, parse = TYPES[parameter.type]
    annotation = (annotation or f"Literal{parameter.choices}") + " | bool" * parameter.may_stand_alone
    default = parse(parameter.default) if parameter.default or parameter.type == "flag" else None
    low, high = parameter.range
    limits = "" if math.isinf(low) else f"at least {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"
    facts = "; ".join(filter(None, [parameter.unit, limits]))
    return (identifier(parameter.name), annotation + " | None" * (default is None), default,
            parameter.help + f" ({facts})" * bool(facts))


def docstring(declaration: _native.Declaration, arguments: list[Argument]) -> str:
    def paragraph(text: str) -> str:
        return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")

    lines = [declaration.summary + ".", "", "Parameters", "----------"]
    for name, annotation, default, text in arguments:
        stated = {inspect.Parameter.empty: "", None: ", optional"}.get(default, f", default {default!r}")
        lines += [f"{name} : {annotation.removesuffix(' | None').replace('Source', 'array or path')}{stated}",
                  paragraph(text[:1].upper() + text[1:] + ".")]
    lines += ["", "Returns", "-------", "Result", paragraph("Its report, its warnings and these outputs. The first is "
                                                            "always made, and `outputs` asks for the others."), ""]
    return "\n".join(lines + [paragraph(f"- {python_name(port.name)}: {port.help}") for port in declaration.outputs])


def function_for(family: str, declaration: _native.Declaration) -> Callable[..., Result]:
    ports = input_ports(declaration)
    inputs: list[Argument] = [(identifier(port.name), "Source", inspect.Parameter.empty, port.help) for port in ports]
    own = [each for each in declaration.parameters if each.name not in [port.name for port in ports]]
    declared = {identifier(each.name): each.name for each in own}
    offered = FOR_ALL + FOR_TILES * declaration.works_in_tiles + FOR_INPUTS * bool(inputs)
    common = [each for each in offered if each[0] not in declared]
    keywords = [argument_for(each) for each in own] + common
    kinds = {inspect.Parameter.POSITIONAL_OR_KEYWORD: inputs, inspect.Parameter.KEYWORD_ONLY: keywords}
    signature = inspect.Signature(
        [inspect.Parameter(name, kind, default=default, annotation=annotation) for kind, arguments in kinds.items()
         for name, annotation, default, _ in arguments], return_annotation="Result")
    name = declaration.name

    def function(*positional: Any, **named: Any) -> Result:
        for unknown in named.keys() - signature.parameters.keys():
            raise TypeError(f"{identifier(name)}() has no argument '{unknown}'."
                            + _native.suggestion(unknown, list(signature.parameters)))
        # Defaults are left to the library, where a header may have a better value.
        if declaration.subject and len(positional) > 1:
            positional = (positional,)
        given = signature.bind(*positional, **named).arguments
        return call(family, name, [given.pop(each[0]) for each in inputs],
                    {declared[key]: given.pop(key) for key in list(given) if key in declared}, **given)

    function.__name__ = function.__qualname__ = identifier(name)
    function.__doc__ = docstring(declaration, inputs + keywords)
    vars(function).update(__signature__=signature, declared_as=(family, name))
    return function


def define(module: dict[str, Any], family: str) -> None:
    """Give a module the functions of a family that it lacks."""
    declaration_of.cache_clear()
    for declaration in _native.simulators() if family == "simulator" else _native.algorithms():
        if identifier(declaration.name) not in module:
            function = function_for(family, declaration)
            function.__module__ = module["__name__"]
            module[function.__name__] = function
            module["__all__"].append(function.__name__)
