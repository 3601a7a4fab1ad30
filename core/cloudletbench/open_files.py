"""The limit on open files, of which each connection takes one."""

import contextlib
import errno
import resource
import sys

from cloudletbench.errors import RunError

RESERVED_FILES = 16
"""Kept free of connections, so that a process can still write its results and say what went wrong."""
OUT_OF_SOCKETS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS)
# A tap's two for each of the most users there can be, and then what every macOS grants.
_WANTED = (2**18, 10_240)


class TooManyOpenFiles(RunError):
    def __init__(self, who: str, limit: int | str) -> None:
        super().__init__(
            f"{who} needs more than its limit of {limit} open files, of which each connection takes one; "
            "raise the hard limit (`ulimit -Hn`, or the container runtime's LimitNOFILE), or use fewer users"
        )


def open_files_limit() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def raise_open_files_limit() -> None:
    """As far as the hard limit allows. Child processes inherit it."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if limit > open_files_limit():
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


def check_descriptor(descriptor: int, who: str) -> None:
    """Raises TooManyOpenFiles. A new descriptor is the lowest free one, so all below it are in use."""
    if descriptor >= (limit := open_files_limit()) - RESERVED_FILES:
        raise TooManyOpenFiles(who, limit)
