"""`cloudletbench.run`: the command of that name, as a function that leaves its caller's process as it was."""

import contextlib
import importlib
import operator
import os
import re
import resource
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cloudletbench.cache import default_cache
from cloudletbench.errors import CloudletbenchError, InputError, RunError, naming_paths
from cloudletbench.manifests import Manifests, Source
from cloudletbench.manifests.dicts import ManifestDict
from cloudletbench.manifests.documents import ManifestError
from cloudletbench.manifests.review import review_anywhere
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.resources.experiment import Experiment
from cloudletbench_cli.inputs import check_domains
from cloudletbench_cli.interrupts import InterruptedEarly, catching_interrupts
from cloudletbench_cli.running import Outcome, RunOptions, running
from cloudletbench_cli.terminal import python_console

if TYPE_CHECKING:
    from cloudletbench_analysis.loading import Results

Manifest: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


class ExperimentError(RunError):
    """The Experiment began, and failed. What it had measured is kept."""

    def __init__(self, message: str, folder: Path) -> None:
        super().__init__(message, folder)
        self.folder = folder

    def __str__(self) -> str:
        return str(self.args[0])

    @property
    def results(self) -> "Results":
        """What `load` gives for its folder."""
        return _results(self.folder)


def run(
    manifests: Manifest | Iterable[Manifest],
    out: str | os.PathLike[str] | None = None,
    cluster: bool = False,
    *,
    experiment: str | None = None,
    resume: bool = False,
    allow_mixed: bool = False,
    metrics_port: int | None = None,
    namespace: str | None = None,
    context: str | None = None,
    progress: bool = True,
) -> "Results":
    """Runs an Experiment as `cloudletbench run` does, and returns what `load` gives for its results.

    `manifests` is a file, a folder or a dict, or a list of them. Paths in a dict start at the working folder.
    `out` is a new or empty folder, by default results/NAME-TIME. With `cluster`, it runs on Kubernetes.
    The other keywords are the command's options, and `progress=False` prints nothing.

    A missed objective or an invalid measurement is returned like any result. Bad input raises InputError
    before anything is written, and an Experiment that fails raises ExperimentError, which has its `results`.
    An interrupt ends the processes, keeps the finished runs, and raises KeyboardInterrupt.
    """
    console = python_console(quiet=not progress)
    try:
        with _explaining_options(), naming_paths(), _more_open_files(), _same_environment():
            options = RunOptions(
                sources=list(_sources(manifests, "manifests")),
                out=None if out is None else _path(out, "out"),
                experiment=experiment,
                resume=_flag(resume, "resume"),
                allow_mixed=_flag(allow_mixed, "allow_mixed"),
                metrics_port=None if metrics_port is None else _port(metrics_port),
                cluster=_flag(cluster, "cluster"),
                namespace=namespace,
                context=context,
            )
            if not options.sources:
                raise InputError("manifests is empty; give files, folders or dicts")
            _import_libraries()
            from cloudletbench_cli.summary_table import show_summary

            load = partial(_validated, cluster=options.cluster)
            with running(options, console, how_to_resume=_how_to_resume, load=load) as outcome:
                show_summary(outcome.summary, console)
                console.print(f"Results: {outcome.folder}", soft_wrap=True)
    except InterruptedEarly as early:
        _pass_on(early.signal_number, None)
        raise
    return _concluded(outcome)


def _import_libraries() -> None:
    """An interrupt waits for this, since pandas or OpenCV, once half imported, would fail later calls."""
    with catching_interrupts() as interrupts:
        for module in ("cv2", "cloudletbench_cli.local.experiment"):
            importlib.import_module(module)
    if interrupts.first:
        raise InterruptedEarly(interrupts.first)


def _concluded(outcome: Outcome) -> "Results":
    summary, folder = outcome.summary, outcome.folder.absolute()
    if outcome.interrupts and (number := outcome.interrupts.first):
        _pass_on(number, outcome.advice or f"The results are in {outcome.folder}")
    if summary.phase == "Failed":
        raise ExperimentError("\n".join(filter(None, (summary.answer, outcome.advice))), folder)
    return _results(folder)


def _pass_on(number: int, advice: str | None) -> None:
    """A signal that was held back until the processes had ended."""
    if number == signal.SIGINT:
        raise KeyboardInterrupt(*filter(None, [advice])) from None
    signal.raise_signal(number)


def _results(folder: Path) -> "Results":
    from cloudletbench_analysis.loading import load

    return load(folder)


def _how_to_resume(out: Path) -> str:
    return f"call run again with out={str(out)!r}, resume=True"


def _validated(sources: Sequence[Source], *, cluster: bool) -> Manifests:
    """Refuses what `cloudletbench validate` does, in its words."""
    manifests = Manifests(sources)
    mistakes = review_anywhere(manifests, cache=default_cache(), check_domains=check_domains).mistakes
    if cluster:  # It may have them already.
        experiments = (each for each in manifests.resources if isinstance(each, Experiment))
        absent = {mistake for each in experiments for mistake in manifests.missing_references(each)}
        mistakes = [mistake for mistake in mistakes if mistake not in absent]
    if mistakes:
        raise ManifestError(mistakes)
    return manifests


def _sources(given: object, name: str) -> Iterator[Source]:
    if isinstance(given, Mapping):
        yield ManifestDict(name, given)
    elif isinstance(given, str) and "\n" in given:
        raise InputError(f"{name} is text, and not a file's name; give yaml.safe_load_all(text)")
    elif isinstance(given, str | os.PathLike):
        yield _path(given, name)
    elif isinstance(given, Iterable) and not (isinstance(given, bytes) or hasattr(given, "read")):
        for index, each in enumerate(given):
            if each is not None:  # PyYAML gives that for an empty document.
                yield from _sources(each, f"{name}[{index}]")
    else:
        raise InputError(f"{name} must be a path, a dict or a list of them, not {type(given).__name__}")


def _path(given: object, name: str) -> Path:
    if not isinstance(given, str | os.PathLike) or not (text := os.fsdecode(given)) or "\0" in text:
        raise InputError(f"{name} must be a path, not {given!r}")
    # No shell has done it. Path.expanduser would raise for an unknown user.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def _flag(given: object, name: str) -> bool:
    """Or cluster="lab" would run on whichever cluster is the current one."""
    if given not in (True, False, None):
        advice = "; name a cluster with context=" if name == "cluster" else ""
        raise InputError(f"{name} must be True or False, not {given!r}{advice}")
    return bool(given)


def _port(given: Any) -> int:
    with contextlib.suppress(TypeError):
        if not isinstance(given, bool) and 1 <= (port := operator.index(given)) <= 65535:
            return port
    raise InputError(f"metrics_port must be a number from 1 to 65535, not {given!r}")


_KEYWORDS = {
    **dict.fromkeys(("out", "experiment", "namespace", "context", "metrics-port"), "..."),
    **dict.fromkeys(("cluster", "resume", "allow-mixed"), "True"),
}
_OPTION = re.compile(rf"--({'|'.join(_KEYWORDS)})\b")


@contextlib.contextmanager
def _explaining_options() -> Iterator[None]:
    """The messages are the command's. A traceback shows the note below them."""
    try:
        yield
    except CloudletbenchError as error:
        if named := dict.fromkeys(_OPTION.findall(str(error))):
            meanings = (f"--{name} is {name.replace('-', '_')}={_KEYWORDS[name]}" for name in named)
            error.add_note(f"In Python, {' and '.join(meanings)}")
        raise


_limit_lock = threading.Lock()
_limits_before: list[tuple[int, int]] = []
"""One for each call in progress. The first is the caller's own."""


@contextlib.contextmanager
def _more_open_files() -> Iterator[None]:
    """Backends inherit the limit, and must hold as many connections as under the command."""
    with _limit_lock:
        _limits_before.append(resource.getrlimit(resource.RLIMIT_NOFILE))
        raise_open_files_limit()
    try:
        yield
    finally:
        with _limit_lock:
            resource.setrlimit(resource.RLIMIT_NOFILE, _limits_before.pop())


_SET_BY_OPENCV = {"LD_LIBRARY_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"}


@contextlib.contextmanager
def _same_environment() -> Iterator[None]:
    """Libraries set variables as they are imported. Beside a thread, the caller may set its own meanwhile."""
    before = dict(os.environ)
    try:
        yield
    finally:
        is_main = threading.current_thread() is threading.main_thread()
        for name in {*before, *os.environ} if is_main else _SET_BY_OPENCV:
            if name in before:
                os.environ[name] = before[name]
            else:
                os.environ.pop(name, None)
