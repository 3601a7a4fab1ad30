"""Inside the guest's pod: plays FOLDER/batches.json over netem, and writes FOLDER/found.json."""

import gc
import heapq
import itertools
import json
import select
import socket
import struct
import subprocess
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

from benchmarks._links.echo import SIZES
from benchmarks._links.guest import BACKEND_ADDRESS, BACKEND_PORT
from benchmarks._links.workload import Workload
from cloudletbench.resources.link import Link
from cloudletbench_emulator.links.base import LinkedUsers, NetemLinks
from cloudletbench_emulator.links.netem.kernel import Netem, SchedulePlayer

_CONTROL = Workload({}, frame_bytes=100, interval=0.1, frames=10**9)
"""Goes past the links to the same port. Its round trips show the guest's own delays."""
_SO_SNDBUFFORCE = 32


class User:
    def __init__(self, workload: Workload, opened: socket.socket, begin: float) -> None:
        self.workload, self.socket, self.may_send_at = workload, opened, begin
        self.exchanges: list[tuple[float, float]] = []
        self._frame = bytes(workload.frame_bytes)
        self._unanswered: deque[float] = deque()
        self._received = 0
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        # So that handing over a frame never blocks the other users.
        opened.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, 1 << 22)

    def send(self, start: float) -> bool:
        """True if it has a frame to send at `may_send_at`."""
        workload = self.workload
        while (
            len(self._unanswered) < workload.in_flight
            and len(self.exchanges) + len(self._unanswered) < workload.frames
        ):
            if (now := time.monotonic() - start) < self.may_send_at:
                return True
            self.may_send_at = now + workload.interval
            self._unanswered.append(now)
            self.socket.sendall(self._frame)
        return False

    def receive(self, start: float, buffer: bytearray) -> None:
        if not (count := self.socket.recv_into(buffer)):
            raise ConnectionResetError("the backend has gone")
        replies, self._received = divmod(self._received + count, self.workload.reply_bytes)
        for _ in range(replies):
            sent = self._unanswered.popleft()
            self.exchanges.append((sent, time.monotonic() - start - sent))


def connect(users: list[User]) -> None:
    for user in users:
        user.socket.setblocking(False)
        user.socket.connect_ex((BACKEND_ADDRESS, BACKEND_PORT))
    for user in users:
        user.socket.setblocking(True)
        user.socket.sendall(SIZES.pack(user.workload.frame_bytes, user.workload.reply_bytes))
    for user in users:
        user.socket.recv(1)


def play(users: list[User], control: User, start: float) -> None:
    poller = select.epoll()
    by_descriptor = {user.socket.fileno(): user for user in (*users, control)}
    for descriptor in by_descriptor:
        poller.register(descriptor, select.EPOLLIN)
    waiting = sorted((user.may_send_at, descriptor) for descriptor, user in by_descriptor.items())
    unfinished = set(users)
    buffer = bytearray(1 << 20)
    while unfinished:
        wait = waiting[0][0] + start - time.monotonic() if waiting else -1
        if waiting and wait <= 0:
            ready = [heapq.heappop(waiting)[1]]
        else:
            ready = [descriptor for descriptor, _ in poller.poll(wait)]
            for descriptor in ready:
                by_descriptor[descriptor].receive(start, buffer)
        for descriptor in ready:
            user = by_descriptor[descriptor]
            if user.send(start) and (user.may_send_at, descriptor) not in waiting:
                heapq.heappush(waiting, (user.may_send_at, descriptor))
            if len(user.exchanges) == user.workload.frames:
                unfinished.discard(user)


def new_kernel_warnings() -> list[str]:
    """Since the last call."""
    command = ["dmesg", "--read-clear", "--notime", "--level=warn,err,crit,alert,emerg"]
    return subprocess.check_output(command, text=True).splitlines()


def measure(batch: list[Workload]) -> dict[str, Any]:
    new_kernel_warnings()
    numbers = itertools.count()
    groups = [LinkedUsers(Link.parse(w.link), [next(numbers) for _ in range(w.users)]) for w in batch]
    traces = {source: trace for workload in batch for source, trace in workload.parsed_traces().items()}
    netem = Netem(groups, traces, [(BACKEND_ADDRESS, BACKEND_PORT)])
    netem.install()
    links = NetemLinks(netem.plan.source_ports)
    users = [
        [
            User(workload, links.open_socket(number, socket.AF_INET), workload.begin_of(index))
            for index, number in enumerate(group.users)
        ]
        for workload, group in zip(batch, groups, strict=True)
    ]
    everyone = [user for group in users for user in group]
    control = User(_CONTROL, socket.socket(), 0.0)
    connect([*everyone, control])
    with SchedulePlayer(netem.plan) as player:
        start = time.monotonic() + 0.5
        player.start(start)
        play(everyone, control, start)
        player.check()
    for user in (*everyone, control):
        user.socket.close()
    counters = {(queue.user, queue.way): queue for queue in netem.counters()}
    netem.remove()
    return {
        "exchanges": [[user.exchanges for user in group] for group in users],
        "uplinkQueues": [[counters[user, "uplink"].model_dump() for user in g.users] for g in groups],
        "downlinkQueues": [[counters[user, "downlink"].model_dump() for user in g.users] for g in groups],
        "control": [round_trip for _, round_trip in control.exchanges],
        "kernelWarnings": new_kernel_warnings(),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    batches = json.loads((folder / "batches.json").read_text())
    gc.disable()
    found = [measure([Workload(**workload) for workload in batch]) for batch in batches]
    (folder / "found.json").write_text(json.dumps(found))
