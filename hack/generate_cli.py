"""Writes docs/reference/cli.md from the commands' own help."""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

import typer

from cloudletbench_cli.main import app

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/cli.md"

_OPENING = """\
<!-- Generated from cli/cloudletbench_cli/commands by hack/generate_cli.py. Do not edit. -->

# The command line

This page lists every command of `cloudletbench` with its arguments and options, as `--help` gives them.
The [guides](../index.md#guides) show the commands at work. `cloudletbench --version` prints the version."""
_KINDS = {"str": "TEXT", "int range": "N", "float range": "NUMBER"}


def _commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Those that do something, and not the groups that hold them."""
    if not hasattr(command, "commands"):
        yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{name} {word}")


def _prose(text: str) -> str:
    """On one line, with options as code, and nothing that a table or HTML would take for its own."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    for index in range(0, len(pieces), 2):
        plain = pieces[index].replace("<", "&lt;").replace("|", "&#124;").replace("*", r"\*")
        pieces[index] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", plain)
    return "".join(pieces)


def _row(parameter: Any, context: Any) -> str:
    name, meaning = parameter.get_help_record(context)
    if parameter.param_type_name == "argument":
        name = name.split()[0].strip("[]")
    name = re.sub(r"<(.*)>", lambda kind: _KINDS.get(kind[1], kind[1].replace("|", " or ")), name)
    meaning = re.sub(r"([\d.]+)<=x<=", r"\1 to ", meaning).replace("x>=", "at least ")
    meaning = re.sub(r"\s+\[([^][]*)\]$", r" (\1)", meaning)
    return f"| `{name}` | {_prose(meaning)} |"


def _section(name: str, command: Any) -> Iterator[str]:
    description, _, examples = command.help.partition("\b\n")
    yield f"## {name}"
    yield from map(_prose, description.strip().split("\n\n"))
    if examples:
        lines = dedent(examples.partition("\n")[2]).strip()
        yield f"```sh\n{lines}\n```"
    context = command.make_context(name, [], resilient_parsing=True)
    rows = [_row(parameter, context) for parameter in command.params if parameter.get_help_record(context)]
    if rows:
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])


def _index_row(name: str, command: Any) -> str:
    summary = _prose(command.help.partition("\n")[0])
    return f"| [`{name.partition(' ')[2]}`](#{name.replace(' ', '-')}) | {summary} |"


def page() -> str:
    commands = list(_commands(typer.main.get_command(app), "cloudletbench"))
    index = "\n".join(["| Command | Use it to |", "|---|---|", *(_index_row(*each) for each in commands)])
    return "\n\n".join([_OPENING, index, *(block for each in commands for block in _section(*each))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
