"""A network namespace for a local run, so that netem never touches the host's interfaces."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Self

from cloudletbench.errors import RunError
from cloudletbench_emulator.links.netem.tools import (
    OWN_NAMESPACE_MARK,
    Refused,
    Tools,
    find_program,
    require_kernel_support,
)


class NetworkNamespace:
    """Has only a loopback interface. It has no name, so the kernel frees it with its last process."""

    def __enter__(self) -> Self:
        if sys.platform != "linux":
            raise RunError("netem is part of Linux, which this machine does not run")
        # Inside a user namespace root would lose its way into other people's files, so it tries without.
        if not (os.geteuid() == 0 and self._create(own_users=False) is None):  # noqa: SIM102
            if complaint := self._create(own_users=True):
                raise RunError(f"this user may not create a network namespace ({complaint})")
        try:
            tools = Tools(self.wrap([]))
            tools.ip(f"link set lo up alias {OWN_NAMESPACE_MARK}")
            # Reaches the backends' sockets too, which a socket option cannot.
            with contextlib.suppress(Refused):
                tools.ip("route change local 127.0.0.1 dev lo table local congctl cubic")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._holder.kill()
        self._holder.communicate()

    def wrap(self, argv: Sequence[str]) -> list[str]:
        """The command that runs `argv` inside, under the process id that starting it gives."""
        return [*self._entrance, *argv]

    def _create(self, *, own_users: bool) -> str | None:
        nsenter = find_program("nsenter")
        # The holder waits for its input to end, which it does however this process dies.
        self._holder = subprocess.Popen(
            [
                find_program("unshare"),
                *(["--user", "--map-root-user"] if own_users else []),
                *("--net", "/bin/sh", "-c", "echo; read _"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self._holder.stdout
        if not self._holder.stdout.readline():
            return " ".join(self._holder.communicate()[1].split()) or "unshare failed"
        users = ["--user", "--preserve-credentials"] if own_users else []
        self._entrance = [nsenter, f"--target={self._holder.pid}", *users, "--net", "--"]
        return None


def netem_obstacle() -> str | None:
    """Why a local run cannot have netem, or None if it can."""
    try:
        with NetworkNamespace() as namespace:
            require_kernel_support(Tools(namespace.wrap([])))
    except RunError as obstacle:
        return str(obstacle)
    return None
