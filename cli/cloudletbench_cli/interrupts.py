"""Waiting, and Ctrl-C, SIGTERM and SIGHUP as an event, so that a command can end its work in order."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from cloudletbench.errors import RunError

_TERMINATIONS = (signal.SIGTERM, signal.SIGHUP)


def polling(timeout: float, *, interval: float) -> Iterator[None]:
    """Yields at once, and again after each interval until the time is up."""
    deadline = time.monotonic() + timeout
    yield
    while time.monotonic() <= deadline:
        time.sleep(interval)
        yield


class InterruptedEarly(RunError):
    def __init__(self, signal_number: int) -> None:
        super().__init__("interrupted, and nothing was written; run the same command again")
        self.signal_number = signal_number


class Interrupts(threading.Event):
    """Set by the first signal."""

    def __init__(self, *, at_once: bool = False) -> None:
        super().__init__()
        self.at_once = at_once
        """While there is nothing to lose, a signal also raises KeyboardInterrupt."""
        self._received: list[int] = []

    @property
    def first(self) -> int | None:
        """The number of the signal that set it."""
        return next(iter(self._received), None)

    @property
    def is_urgent(self) -> bool:
        """Ctrl-C came twice. The others say nothing by that: `timeout` and a closing terminal send two."""
        return self._received.count(signal.SIGINT) > 1

    def receive(self, number: int, _frame: object) -> None:
        self._received.append(number)
        if is_first := len(self._received) == 1:
            self.set()
        if self.at_once and (is_first or self.is_urgent):
            raise KeyboardInterrupt


@contextlib.contextmanager
def catching_interrupts(*, at_once: bool = False) -> Iterator[Interrupts]:
    interrupts = Interrupts(at_once=at_once)
    try:
        with _handling((signal.SIGINT, *_TERMINATIONS), interrupts.receive):
            yield interrupts
    except (KeyboardInterrupt, Exception):
        # Libraries make other errors of it, such as an ImportError.
        if interrupts.at_once and interrupts.first:
            raise InterruptedEarly(interrupts.first) from None
        raise


def unwinding_on_signals() -> contextlib.AbstractContextManager[None]:
    """SIGTERM and SIGHUP then run the `finally` blocks, as Ctrl-C does."""
    return _handling(_TERMINATIONS, lambda number, _: sys.exit(128 + number))


@contextlib.contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so. So does one whose handler, not being Python's,
    could not be put back. Only the main thread gets any."""
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [each for each in numbers if is_main and signal.getsignal(each) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)
