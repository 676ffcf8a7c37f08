"""Gathers the manual's pages and all that they link to in one folder, and writes the three references there."""

import inspect
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import opticl

HERE = Path(__file__).parent
TOP_PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
OTHER_COMMANDS = ["run", "devices", "list", "verify", "tune", "bench", "report", "compare"]
LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")


def copy(source: Path, folder: Path) -> None:
    target = folder / source
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def copy_page(page: Path, folder: Path) -> None:
    """A site has no folders to link to, so each gets a page that lists its files."""
    def followed(link: re.Match[str]) -> str:
        source = (page.parent / link[0]).resolve().relative_to(Path.cwd())
        if not source.is_dir():
            if source.suffix != ".md":
                copy(source, folder)
            return link[0]
        files = sorted(path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        for file in files:
            copy(file, folder)
        entries = "".join(f"- [{name}]({name})\n" for name in (file.relative_to(source) for file in files))
        (folder / source / "index.md").write_text(f"# {source}\n\n{entries}")
        return f"{link[0]}/index.md"

    copy(page, folder)
    (folder / page).write_text(LINK.sub(followed, page.read_text("utf-8")), "utf-8")


def output_of(*words: str) -> str:
    return subprocess.check_output(["opticl", *words], text=True)


def command_reference() -> str:
    listed = json.loads(output_of("list", "--json"))
    commands = [[each["name"]] for each in listed["algorithms"]]
    commands += [["simulate", each["name"]] for each in listed["simulators"]]
    commands += [[name] for name in OTHER_COMMANDS]
    return "# Command reference\n" + "".join(
        f"\n## {' '.join(words)}\n\n```text\n{output_of(*words, '--help')}```\n" for words in commands)


def described(name: str, value: Any, level: int = 2) -> str:
    call = ""
    if inspect.isfunction(value):
        parameters = [each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()]
        call = f"{name}{inspect.Signature(parameters)}\n\n"
    text = f"\n{'#' * level} {name}\n"
    if body := call + inspect.cleandoc(value.__doc__ or ""):
        text += f"\n```text\n{body}\n```\n"
    for member, own in vars(value).items() if inspect.isclass(value) else ():
        if not member.startswith("_") and (inspect.isfunction(own) or isinstance(own, property)):
            text += described(f"{name}.{member}", own, level + 1)
    return text


def python_reference() -> str:
    return "# Python reference\n" + "".join(
        described(f"{module.__name__}.{name}", value) for module in (opticl, opticl.simulate)
        for name, value in inspect.getmembers(module, callable)
        if not name.startswith("_") and value.__module__.startswith("opticl"))


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for page in [*map(Path, TOP_PAGES), *sorted(Path("docs").rglob("*.md"))]:
        copy_page(page, folder)
    shutil.copy(HERE / "theme.css", folder)
    reference = folder / "reference"
    reference.mkdir()
    (reference / "command.md").write_text(command_reference(), "utf-8")
    (reference / "python.md").write_text(python_reference(), "utf-8")
    settings = f"{(HERE / 'Doxyfile').read_text()}OUTPUT_DIRECTORY = {reference}\n"
    subprocess.run(["doxygen", "-"], input=settings, text=True, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
