"""Compiles the link model with mypyc, if there is a C compiler. Without one, it runs as plain Python.

The build calls it. After a change to the model, `python hatch_build.py` compiles it again.
"""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent
PACKAGE = Path("cloudletbench_emulator/links/model")
MODEL = runpy.run_path(str(ROOT / "emulator" / PACKAGE / "compiled.py"))

# The sources are compiled apart from the project, so that nothing else can end up in the result.
_SETUP = """
from mypyc.build import mypycify
from setuptools import setup

extensions = mypycify({arguments!r}, opt_level="2", debug_level="0", group_name={group!r})
for extension in extensions:
    # Fused multiply-add rounds otherwise than Python does, and a seed must give the same times.
    extension.extra_compile_args = [*extension.extra_compile_args, "-ffp-contract=off"]
setup(name="model", packages=[], ext_modules=extensions)
"""


def has_compiler() -> bool:
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
    if sys.implementation.name != "cpython" or not compiler:
        return False
    command = [*shlex.split(compiler), "-I", sysconfig.get_path("include"), "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(command, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def compile_model() -> Path:
    """Returns the folder of the compiled modules. Raises OSError."""
    folder: Path = MODEL["folder"]()
    if folder.is_dir():
        return folder
    if not has_compiler():
        raise OSError("there is no C compiler, or Python's headers are missing")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / PACKAGE).mkdir(parents=True)
        for package in (PACKAGE, *PACKAGE.parents[:-1]):
            (work / package / "__init__.py").touch()
        for source in MODEL["SOURCES"]:
            shutil.copy(source, work / PACKAGE)
        arguments = [
            "--config-file=",
            "--no-site-packages",
            "--ignore-missing-imports",
            "--follow-imports=skip",
        ]
        arguments += [str(PACKAGE / source.name) for source in MODEL["SOURCES"]]
        group = ".".join((*PACKAGE.parts, "native"))
        (work / "setup.py").write_text(_SETUP.format(arguments=arguments, group=group))
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", "built"]
        done = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            raise OSError(f"mypyc failed:\n{done.stdout}")
        shutil.rmtree(folder.parent, ignore_errors=True)
        # The folder appears whole or not at all.
        shutil.copytree(work / "built" / PACKAGE, folder.with_suffix(".partial")).rename(folder)
    return folder


class CompileModel(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """The releases that the tests have run with."""
        if not MODEL["is_wanted"]() or MODEL["folder"]().is_dir() or not has_compiler():
            return []
        pins = (ROOT / "constraints.txt").read_text().splitlines()
        return [pin for pin in pins if pin.partition("==")[0] in ("mypy", "setuptools")]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not MODEL["is_wanted"]():
            return
        try:
            folder = compile_model()
        except OSError as error:
            self.app.display_warning(f"The link model stays plain Python, since {error}")
            return
        if version != "editable":
            build_data["force_include"][str(folder)] = folder.relative_to(ROOT / "emulator").as_posix()
            build_data.update(pure_python=False, infer_tag=True)


if __name__ == "__main__":
    try:
        compile_model()
    except OSError as error:
        sys.exit(f"error: the link model was not compiled, since {error}")
