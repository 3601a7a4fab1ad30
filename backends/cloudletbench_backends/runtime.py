"""The clock, the logging and the options of backends and taps."""

import argparse
import logging
import time
from collections import Counter

_UNIX_TIME_AT_ZERO = time.time() - time.monotonic()


def steady_unix_time() -> float:
    """For replies. It never steps, so an offset measured before and after a run holds in between."""
    return _UNIX_TIME_AT_ZERO + time.monotonic()


def add_server_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=9099)
    parser.add_argument("--tokens", type=int, default=1, help="frames that a client may have in flight")


_MOST_ALIKE = 20


class RepeatFilter(logging.Filter):
    """Of the records from one line of code, it passes the first few, then the 100th, 1,000th and so on."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        self._counts[place] = count = self._counts[place] + 1
        if count <= _MOST_ALIKE:
            return True
        if str(count).rstrip("0") != "1":
            return False
        record.msg = f"(the {count:,}th of its kind; most are left out) {record.msg}"
        return True


def set_up_logging() -> None:
    """So that a fault which recurs on every frame or connection cannot flood the log."""
    logging.basicConfig(level=logging.WARNING)
    for handler in logging.getLogger().handlers:
        handler.addFilter(RepeatFilter())
