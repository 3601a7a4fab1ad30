"""Links computed in user space, with no I/O and no clock of their own."""

from cloudletbench_emulator.links.model import compiled

IS_COMPILED = compiled.is_wanted() and compiled.folder().is_dir()
if IS_COMPILED:
    __path__.insert(0, str(compiled.folder()))
