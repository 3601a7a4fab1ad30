"""Adaptation methods. The names in `__all__` are public, for users' own methods."""

from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.importing import import_object
from cloudletbench.resources.vision import MethodChoice
from cloudletbench_vision.methods.base import Batch, Method, Setting
from cloudletbench_vision.methods.baselines import BnAlpha, BnStatistics, SourceOnly
from cloudletbench_vision.methods.cotta import Cotta
from cloudletbench_vision.methods.dann import Dann, Pada
from cloudletbench_vision.methods.deyo import Deyo
from cloudletbench_vision.methods.eata import Eata, PeriodicReset
from cloudletbench_vision.methods.entropy_split import EntropySplit
from cloudletbench_vision.methods.glc import Glc
from cloudletbench_vision.methods.lame import Lame
from cloudletbench_vision.methods.osbp import Osbp
from cloudletbench_vision.methods.roid import Roid
from cloudletbench_vision.methods.rotta import Rotta
from cloudletbench_vision.methods.sar import Sar
from cloudletbench_vision.methods.shot import Shot
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.methods.tent import Tent

__all__ = ["Batch", "Method", "Setting", "batch_statistics"]


BUILT_IN: dict[str, type[Method]] = {
    "sourceOnly": SourceOnly,
    "bnStatistics": BnStatistics,
    "bnAlpha": BnAlpha,
    "lame": Lame,
    "tent": Tent,
    "eata": Eata,
    "sar": Sar,
    "cotta": Cotta,
    "periodicReset": PeriodicReset,
    "rotta": Rotta,
    "deyo": Deyo,
    "roid": Roid,
    "shot": Shot,
    "dann": Dann,
    "pada": Pada,
    "osbp": Osbp,
    "glc": Glc,
    "entropySplit": EntropySplit,
}


def method_class(choice: MethodChoice, folder: Path) -> type[Method]:
    if choice.name:
        return BUILT_IN[choice.name]
    found = import_object(choice.label, folder)
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise InputError(f"{choice.label} is not a subclass of cloudletbench_vision.methods.Method")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"{choice.label} lacks the method {' and '.join(missing)}")
    return found
