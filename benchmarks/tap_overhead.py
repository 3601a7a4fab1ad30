"""What the tap adds to a round trip and costs in CPU, and what each protocol costs its client.

Frames go over loopback one at a time, in turns with and without the tap. Gabriel 5 is the real server, idle.
Times are in milliseconds, and CPU is for each frame.
"""

import asyncio
import contextlib
import multiprocessing
import random
import statistics
import sys
import time

import psutil
import uvloop

from cloudletbench.plan.commands import tap_arguments
from tests.transports import rig

FRAME = rig.jpeg(random.Random(1).randbytes(30_000))
TURNS, FRAMES_A_TURN = 10, 200


def serve(wire, gabriel_ports, pipe):
    async def for_ever():
        async with rig.server_for(wire, gabriel_ports) as ports:
            pipe.send(ports)
            await asyncio.Future()

    uvloop.run(for_ever())


async def measure_once(spec, ports):
    """The round trips, and this process's CPU seconds for each."""
    async with rig.connected(spec, ports) as exchange:
        await exchange.send_frame(FRAME, timeout=10)
        before = time.process_time()
        trips = [await exchange.send_frame(FRAME, timeout=10) for _ in range(FRAMES_A_TURN)]
        return [trip.answered - trip.sent for trip in trips], (time.process_time() - before) / len(trips)


def measure(wire, gabriel_ports):
    with contextlib.ExitStack() as stack:
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.Process(target=serve, args=(wire, gabriel_ports, theirs))
        server.start()
        stack.callback(server.kill)
        own, spec = ours.recv(), rig.backend(wire, tap=True)
        ports = rig.free_ports(len(own))
        tap = psutil.Popen(
            [sys.executable, "-m", *tap_arguments(spec, host="127.0.0.1", ports=ports, to=own)]
        )
        stack.callback(tap.kill)
        uvloop.run(measure_once(spec, ports))
        direct, tapped, client_cpu, tap_before = [], [], [], sum(tap.cpu_times()[:2])
        for _ in range(TURNS):
            times, cpu = uvloop.run(measure_once(rig.backend(wire), own))
            direct += times
            client_cpu.append(cpu)
            tapped += uvloop.run(measure_once(spec, ports))[0]
        tap_cpu = (sum(tap.cpu_times()[:2]) - tap_before) / (len(tapped) + TURNS)
    without, with_tap = (statistics.quantiles(times, n=20) for times in (direct, tapped))
    return (
        without[9],
        with_tap[9] - without[9],
        with_tap[18] - without[18],
        tap_cpu,
        statistics.median(client_cpu),
    )


def main():
    print("| Protocol | Round trip | Tap adds, p50 | p95 | Tap's CPU | Client's CPU, to WebSocket's |")
    print("|---|--:|--:|--:|--:|--:|")
    with rig.real_gabriel("idle") as gabriel_ports:
        found = {wire: measure(wire, gabriel_ports) for wire in rig.ALL_WIRES}
    for wire, (*seconds, client_cpu) in found.items():
        cells = [f"{each * 1e3:.2f}" for each in seconds]
        print(f"| {wire} | {' | '.join(cells)} | {client_cpu / found['gabrielWebsocket'][-1]:.1f} |")


if __name__ == "__main__":
    main()
