"""The one process that needs NET_ADMIN: it sets up netem for some shards, and changes it as they run."""

import argparse
import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from cloudletbench.errors import CloudletbenchError
from cloudletbench.results.attempt import Assignment, Start
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import QdiscReport, ShaperState
from cloudletbench.store.client import open_results
from cloudletbench.wire.address import Address
from cloudletbench_emulator.links.base import linked_users, load_traces
from cloudletbench_emulator.links.netem.kernel import Netem, SchedulePlayer
from cloudletbench_emulator.links.netem.tools import Tools, require_kernel_support, require_own_namespace
from cloudletbench_emulator.timers import read_store_clock

_TERMINATION_LOG = Path("/dev/termination-log")
_POLL_INTERVAL = 0.1


@dataclass(eq=False, repr=False)
class Shaper:
    files: ResultFiles
    paths: AttemptPaths
    shards: Sequence[int]
    stop: threading.Event

    def run(self) -> None:
        """Until it is told to stop."""
        if (stored := self._wait_for(self.paths.assignment)) is None:
            return
        assignment = Assignment.from_json(stored)
        self._users = {
            shard: {seat.user for seat in assignment.seats if seat.shard == shard} for shard in self.shards
        }
        # A sidecar that was restarted finds its queues in use, and must not empty them.
        unannounced = [shard for shard in self.shards if not self.files.get(self.paths.shaper(shard))]
        try:
            netem = self._netem_for(assignment)
            if netem and unannounced:
                netem.install()
        except CloudletbenchError as error:
            for shard in unannounced:
                self.files.put(self.paths.shaper(shard), ShaperState(error=_here(error)).to_json())
            raise
        for shard in unannounced:
            self.files.put(self.paths.shaper(shard), self._state(netem, shard).to_json())
        if netem:
            self._follow_run(netem)
        self.stop.wait()
        if netem:
            netem.remove()

    def _netem_for(self, assignment: Assignment) -> Netem | None:
        groups = linked_users(assignment, self.shards)
        if assignment.shaping != "netem" or not groups:
            return None
        used = {seat.instance for seat in assignment.seats if seat.shard in self.shards}
        pools = assignment.run.point.backend.by_pool()
        protocols = {i.url: pools[i.pool].effective_protocol for i in assignment.instances if i.name in used}
        addresses = [Address.of(url, protocol) for url, protocol in protocols.items()]
        connections = max(protocol.connections for protocol in protocols.values())
        backends = {(address.host, port) for address in addresses for port in address.ports}
        return Netem(groups, load_traces(groups, self.files), backends, connections)

    def _state(self, netem: Netem | None, shard: int) -> ShaperState:
        if netem is None:
            return ShaperState()
        ports = {user: ports for user, ports in netem.plan.source_ports.items() if user in self._users[shard]}
        return ShaperState(source_ports=ports, interfaces=netem.interfaces)

    def _follow_run(self, netem: Netem) -> None:
        with SchedulePlayer(netem.plan) as player:
            if (stored := self._wait_for(self.paths.start)) is None:
                return
            store = read_store_clock(self.files.time, time.monotonic)
            player.start(Start.from_json(stored).at - store.seconds)
            running = [shard for shard in self.shards if not self.files.get(self.paths.qdiscs(shard))]
            while running:
                # The stop often comes right after the last report, so look once more.
                is_stopping = self.stop.wait(_POLL_INTERVAL)
                player.check()
                for shard in [s for s in running if self.files.get(self.paths.shard_report(s))]:
                    report = QdiscReport(
                        queues=[queue for queue in netem.counters() if queue.user in self._users[shard]],
                        changes=player.changes,
                        worst_change_lateness=player.worst_lateness,
                    )
                    self.files.put(self.paths.qdiscs(shard), report.to_json())
                    running.remove(shard)
                if is_stopping:
                    return

    def _wait_for(self, path: str) -> bytes | None:
        while (stored := self.files.get(path)) is None:
            if self.stop.wait(_POLL_INTERVAL):
                break
        return stored


def _here(error: CloudletbenchError) -> str:
    return f"on node {os.environ.get('NODE_NAME') or socket.gethostname()}, {error}"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_emulator.shaper", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("check", help="exit 0 if netem works here, or else say what is missing")
    run = commands.add_parser("run", help="shape the links of an attempt's shards until SIGTERM")
    run.add_argument("--results", required=True, help="a results folder, or its URL in the store")
    run.add_argument("--run", type=int, required=True)
    run.add_argument("--attempt", type=int, required=True)
    run.add_argument("--shard", type=int, action="append", required=True, help="may be repeated")
    run.add_argument("--token-file", type=Path)
    return parser.parse_args()


def _fail(message: str) -> NoReturn:
    if _TERMINATION_LOG.exists():
        with contextlib.suppress(OSError):
            _TERMINATION_LOG.write_text(message)
    sys.exit(message)


def main() -> None:
    arguments = _parse_arguments()
    try:
        if arguments.command == "check":
            require_own_namespace()
            require_kernel_support(Tools())
            return
        stop = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            # From another thread, because a handler may run while this one holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
        files = open_results(arguments.results, arguments.token_file)
        Shaper(files, AttemptPaths(arguments.run, arguments.attempt), arguments.shard, stop).run()
    except CloudletbenchError as error:
        _fail(_here(error))


if __name__ == "__main__":
    main()
