"""Runs iproute2's programs, and checks that the interfaces in sight are ours and can be shaped."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from cloudletbench.errors import RunError
from cloudletbench_emulator.links.netem.devices import SOURCE_PORTS

_TIMEOUT = 120.0


def find_program(name: str) -> str:
    # An ordinary user's PATH often lacks sbin.
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if path is None:
        package = "iproute2" if name in ("ip", "tc") else "util-linux"
        raise RunError(f"the program {name} is not installed (it comes with {package})")
    return path


class Refused(RunError):
    def __init__(self, command: str, answer: str) -> None:
        super().__init__(f"`{command}` failed: {answer}")
        self.answer = answer


class Tools:
    def __init__(self, prefix: Sequence[str] = ()) -> None:
        """`prefix` leads into another namespace."""
        self._prefix = prefix

    def run(self, command: str, *, batch: Iterable[str] = ()) -> str:
        program, *arguments = command.split()
        lines = list(batch)
        try:
            done = subprocess.run(
                [*self._prefix, find_program(program), *arguments],
                input="".join(f"{line}\n" for line in lines),
                capture_output=True,
                text=True,
                timeout=_TIMEOUT,
                env={**os.environ, "LC_ALL": "C"},
            )
        except subprocess.TimeoutExpired:
            raise Refused(command, f"no answer in {_TIMEOUT:g}s") from None
        if done.returncode:
            answer, _, line = done.stderr.partition("Command failed -:")
            failed = f"{program} {lines[int(line.split()[0]) - 1]}" if line else command
            raise Refused(failed, " ".join(answer.split()).rstrip("."))
        return done.stdout

    def ip(self, *lines: str) -> None:
        self.run("ip -batch -", batch=lines)

    def tc(self, *lines: str) -> None:
        self.run("tc -batch -", batch=lines)


class TcSession:
    """One tc that stays, because starting it for each change would make changes late."""

    def __init__(self, receipt: str) -> None:
        """`receipt` is a command that prints exactly one line."""
        self._receipt = receipt
        self._process = subprocess.Popen(
            [find_program("tc"), "-batch", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def apply(self, lines: Sequence[str]) -> None:
        """Returns once the kernel has them."""
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write("".join(f"{line}\n" for line in (*lines, self._receipt)))
            self._process.stdin.flush()
        except BrokenPipeError:
            pass  # Its last words are read below.
        complaints = []
        while answer := self._process.stdout.readline():
            if answer.startswith("class "):
                return
            complaints.append(answer.strip())
        raise RunError(f"tc could not change a link: {' '.join(complaints) or 'it ended'}")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


OWN_NAMESPACE_MARK = "cloudletbench"
"""The alias of the loopback interface in a namespace that a local run made."""

_ONLY_IN_THE_FIRST_NAMESPACE = Path("/proc/sys/net/core/netdev_max_backlog")
_EPHEMERAL_PORTS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_TRIAL = "cloudlet-trial"
_FILTER = f"tc filter add dev {_TRIAL} egress protocol ip u32 match u32 0 0"
_NEEDS = (
    ("ifb", f"ip link add {_TRIAL} type ifb"),
    ("sch_netem", f"tc qdisc replace dev {_TRIAL} root netem delay 1ms"),
    ("sch_htb", f"tc qdisc replace dev {_TRIAL} root htb"),
    ("sch_prio", f"tc qdisc replace dev {_TRIAL} root prio"),
    ("sch_tbf", f"tc qdisc replace dev {_TRIAL} root tbf rate 1gbit burst 1600 limit 1600"),
    ("sch_ingress", f"tc qdisc add dev {_TRIAL} clsact"),
    ("cls_u32", f"{_FILTER} flowid 1:1"),
    ("act_mirred", f"{_FILTER} action mirred egress redirect dev lo"),
    ("act_skbedit", f"{_FILTER} action skbedit mark 1"),
    ("cls_fw", f"tc filter add dev {_TRIAL} ingress protocol ip handle 1 fw flowid 1:1"),
    ("veth", f"ip link add {_TRIAL}2 type veth"),
)


def require_own_namespace() -> None:
    """Raises RunError unless this is a local run's namespace, or a pod's own."""
    if sys.platform != "linux":
        raise RunError("netem is part of Linux, which this machine does not run")
    if reason := _why_not_ours():
        raise RunError(f"{reason}, and only a pod's own network or a local run's namespace is ever shaped")
    low, high = map(int, _EPHEMERAL_PORTS.read_text().split())
    if low < SOURCE_PORTS.stop and high >= SOURCE_PORTS.start:
        raise RunError(
            f"net.ipv4.ip_local_port_range ({low}-{high}) overlaps the ports that tell users apart "
            f"({SOURCE_PORTS[0]}-{SOURCE_PORTS[-1]})"
        )


def _why_not_ours() -> str | None:
    if _ONLY_IN_THE_FIRST_NAMESPACE.exists():
        return "this is the host's network"
    interfaces = json.loads(Tools().run("ip -json -details link show"))
    if any(interface.get("ifalias") == OWN_NAMESPACE_MARK for interface in interfaces):
        return None
    if "KUBERNETES_SERVICE_HOST" not in os.environ:
        return "this network namespace was made by someone else"
    # A node that is itself a container, as in kind, is not the first namespace.
    has_bridge = any(interface.get("linkinfo", {}).get("info_kind") == "bridge" for interface in interfaces)
    if has_bridge or socket.gethostname() == os.environ.get("NODE_NAME"):
        return "this pod uses its node's network"
    return None


def require_kernel_support(tools: Tools) -> None:
    """Tries each part on a device of its own, and raises RunError with all that is missing."""
    _remove_trial(tools)
    missing = []
    try:
        for module, command in _NEEDS:
            try:
                tools.run(command)
            except Refused as refusal:
                if "not permitted" in refusal.answer:
                    raise RunError("the capability NET_ADMIN is missing") from None
                missing.append((module, refusal.answer))
                if module == "ifb":
                    missing += _without_netem_on_loopback(tools)
                if module in ("ifb", "sch_ingress", "cls_u32"):
                    break  # What follows builds on it.
    finally:
        _remove_trial(tools)
    if missing:
        names = " and ".join(module for module, _ in missing)
        raise RunError(f"the kernel has no module {names} ({missing[-1][1]})")


def _without_netem_on_loopback(tools: Tools) -> list[tuple[str, str]]:
    """So that nobody installs ifb, only to learn that netem is missing too."""
    try:
        tools.tc("qdisc add dev lo root netem", "qdisc del dev lo root")
    except Refused as refusal:
        return [("sch_netem", refusal.answer)]
    return []


def _remove_trial(tools: Tools) -> None:
    with contextlib.suppress(Refused):
        tools.run("ip -force -batch -", batch=[f"link del {_TRIAL}", f"link del {_TRIAL}2"])
