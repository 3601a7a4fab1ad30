"""The manifests of examples/, which the wheel carries too, and the files that `init` makes of them."""

import json
import os
import re
from itertools import takewhile
from pathlib import Path

from cloudletbench.errors import InputError


def example_files() -> dict[str, Path]:
    """By name, such as `demo`."""
    package = Path(__file__).parent
    shipped = package / "example_files"
    folder = shipped if shipped.is_dir() else package.parents[1] / "examples"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


SCHEMA_FILE = "cloudletbench.jsonschema"
"""Not .json, which `kubectl apply -f FOLDER` would take for a manifest."""
_MODELINE = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"


def opening_comment(example: Path) -> str:
    """Up to a blank line, or to an indented command."""
    lines = example.read_text(encoding="utf-8").splitlines()
    prose = takewhile(lambda line: line.startswith("# ") and line[2:3].strip(), lines)
    return " ".join(line[2:] for line in prose)


def schema_text() -> str:
    from cloudletbench.schema.editor import editor_schema  # Late, since --help imports this module.

    return json.dumps(editor_schema(), indent=2) + "\n"


def starter_files(example: Path) -> dict[str, str]:
    """By name: the manifest, and the program that it runs, if it has one."""
    manifest = example.read_text(encoding="utf-8").replace(f"examples/{example.name}", example.name)
    # Editors look for the comment in each document.
    files = {example.name: re.sub(r"^(?=apiVersion:)", _MODELINE, manifest, flags=re.MULTILINE)}
    return files | {program.name: program.read_text(encoding="utf-8") for program in programs_of(example)}


def own_service_files(
    service: str, *, video: Path | None, path: str | None, form_field: str | None, folder: Path
) -> dict[str, str]:
    from cloudletbench.text.scalars import dump_yaml
    from cloudletbench_cli.own_service import NAME, own_service_documents

    if video and not video.exists():
        raise InputError(f"--video: there is no file {video}")
    beside = None if video is None else str(video) if video.is_absolute() else os.path.relpath(video, folder)
    documents = own_service_documents(service, video=beside, path=path, form_field=form_field)
    opening = (
        "# How many cameras can the service answer in time? The search replaces `users`. Set `camera`,\n"
        "# `sampling`, `link` and `objective` as in your application: the answer depends on them.\n"
    )
    return {f"{NAME}.yaml": opening + "---\n".join(_MODELINE + dump_yaml([each]) for each in documents)}


def programs_of(example: Path) -> list[Path]:
    """A backend's command, or a model's factory."""
    text = example.read_text(encoding="utf-8")
    named = re.findall(r'command: \[python3, ([\w-]+)\.py\b|model: "(\w+):\w+"', text)
    return [example.with_name(f"{script or module}.py") for script, module in named]


def write_new(files: dict[str, str], folder: Path) -> None:
    """All of them or none."""
    written: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                written.append(folder / name)
                file.write(text)
    except OSError as error:
        for path in written:
            path.unlink()
        if isinstance(error, FileExistsError):
            raise InputError(f"{error.filename} already exists; choose another folder with --out") from None
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
