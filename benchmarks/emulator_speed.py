"""The emulator's CPU, punctuality and memory, beside Locust and k6. Needs Linux and two free cores."""

import contextlib
import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow.parquet as pq

from benchmarks._emulator import peers
from benchmarks._emulator.rig import HERE, Cost, Rig
from benchmarks._emulator.targets import report_and_exit

HTTP, WEBSOCKET = "HTTP", "WebSocket"
OURS, BARE = "cloudletbench", "A bare client, as a floor"
K6, LOCUST = f"k6 {peers.K6_VERSION}", f"Locust {peers.LOCUST_VERSION}, FastHttpUser"
SATURATING_USERS = 64
MANY_USERS, FPS = 800, 15
STREAM = {"stream": {}}


def saturated_emulator(rig, url):
    """Cameras offer a quarter more than a first try could send. Recording the rest is part of the cost."""
    with rig.emulator(users=SATURATING_USERS, fps=40_000 / SATURATING_USERS, seconds=5, url=url) as shard:
        offered = 1.25 * rig.cost(shard, windows=1, seconds=1.5).frames_a_second
    with rig.emulator(users=SATURATING_USERS, fps=offered / SATURATING_USERS, seconds=12, url=url) as shard:
        return rig.cost(shard)


def saturated_costs(rig):
    """Clients that are compared run one after the other, since a host's speed drifts."""
    users, websocket, http = str(SATURATING_USERS), rig.websocket_url, rig.http_url
    k6 = [peers.k6(), "run", "--no-usage-report", "--quiet", "--address=", f"--vus={users}", "--duration=60s"]
    locust = [peers.locust(), "-f", HERE / "locustfile.py", "--headless", "--only-summary", "-H", http]
    message, frame = str(rig.folder / "message.bin"), str(rig.folder / "frame.bin")
    return {
        (WEBSOCKET, K6): rig.peer_cost([*k6, HERE / "k6_websocket.js"], URL=websocket, FRAME=message),
        (WEBSOCKET, OURS): saturated_emulator(rig, websocket),
        (WEBSOCKET, BARE): rig.peer_cost([sys.executable, HERE / "bare_websocket.py", websocket, users]),
        (HTTP, LOCUST): rig.peer_cost([*locust, "-u", users, "-r", users, "-t", "60s"]),
        (HTTP, K6): rig.peer_cost([*k6, HERE / "k6_http.js"], URL=http, FRAME=frame),
        (HTTP, OURS): saturated_emulator(rig, http),
        (HTTP, BARE): rig.peer_cost([sys.executable, HERE / "bare_http.py", http, users]),
    }


def compare_cost(rig):
    costs = saturated_costs(rig)

    def ours_over(protocol, client):
        return costs[protocol, OURS].microseconds_a_frame / costs[protocol, client].microseconds_a_frame

    print("| Protocol | Client | CPU a frame | cloudletbench's, to that | Frames a second | Core used |")
    print("|---|---|--:|--:|--:|--:|")
    for (protocol, client), (microseconds, rate, share) in costs.items():
        name, ratio = (
            (f"**{OURS}**", "") if client == OURS else (client, f"{ours_over(protocol, client):.2f}")
        )
        print(f"| {protocol} | {name} | {microseconds:.1f} µs | {ratio} | {rate:,.0f} | {share:.0%} |")
    return [
        ("CPU a frame over WebSocket, to the bare client's", ours_over(WEBSOCKET, BARE), 1.3),
        ("CPU a frame over WebSocket, to k6's", ours_over(WEBSOCKET, K6), 0.25),
        ("CPU a frame over HTTP, to k6's", ours_over(HTTP, K6), 0.25),
    ]


def p99_lateness_ms(results):
    chunks = [pq.read_table(path, columns=["planned", "sent"]) for path in results.rglob("frames-*.parquet")]
    lateness = np.concatenate([chunk["sent"].to_numpy() - chunk["planned"].to_numpy() for chunk in chunks])
    return 1e3 * np.nanpercentile(lateness, 99)


def paced(rig, *, users, seconds, **options):
    """Returns the cost, and the private bytes in each quarter of the run.

    Each is the least of five readings, since writing a chunk takes a few MB for a moment.
    """
    with rig.emulator(users=users, fps=FPS, seconds=seconds + 3, **options) as shard:
        time.sleep(1)  # Until all users have come.
        began, cpu, frames, memory = time.monotonic(), sum(shard.cpu_times()[:2]), rig.frames(), []
        for reading in range(1, 21):
            time.sleep(max(0, began + reading * seconds / 20 - time.monotonic()))
            memory.append(shard.memory_full_info().uss)
        cpu, frames = sum(shard.cpu_times()[:2]) - cpu, rig.frames() - frames
    return Cost(1e6 * cpu / frames, frames / seconds, cpu / seconds), np.reshape(memory, (4, 5)).min(axis=1)


def hold_many_users(rig):
    print(f"\n| At {FPS} fps on one core | Users | p99 lateness | Skipped | CPU a frame | Core used |")
    print("|---|--:|--:|--:|--:|--:|")
    control = [sys.executable, HERE / "empty_loop.py", str(MANY_USERS), str(FPS), "10"]
    with rig.process(control, stdout=subprocess.PIPE) as loop:
        print(
            f"| An empty loop, as a control | {MANY_USERS} | {1e3 * float(loop.stdout.read()):.2f} ms | | | |"
        )

    def row(name, users, *, seconds=16, **options):
        cost, memory = paced(rig, users=users, seconds=seconds, **options)
        lateness, frames = p99_lateness_ms(rig.out), rig.point["frames"]
        skipped = frames["skipped"] / (frames["skipped"] + frames["sent"])
        figures = f"{lateness:.2f} ms | {skipped:.2%} | {cost[0]:.0f} µs | {cost.core_share:.0%}"
        print(f"| {name} | {users} | {figures} |")
        return lateness, memory

    lateness, memory = row("Task users over WebSocket", MANY_USERS, seconds=100)
    _, memory_of_half = row("Task users over WebSocket", MANY_USERS // 2, seconds=30)
    row("Stream users over WebSocket", MANY_USERS, model=STREAM)
    row("Stream users over HTTP", MANY_USERS, model=STREAM, url=rig.http_url)
    sizes = ", ".join(f"{size / 1e6:.0f}" for size in memory)
    print(f"\nPrivate memory with {MANY_USERS} users in each quarter of the run: {sizes} MB.")
    return [
        (f"p99 lateness of {MANY_USERS} users, ms", lateness, 2),
        ("Memory in the last quarter of 100 s, to the first", memory[-1] / memory[0], 1.05),
        ("KB a user", (memory[-1] - memory_of_half[-1]) / (MANY_USERS // 2) / 1e3, 100),
    ]


def main():
    psutil.cpu_times_percent()
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        figures = compare_cost(rig) + hold_many_users(rig)
    report_and_exit(figures)


if __name__ == "__main__":
    main()
