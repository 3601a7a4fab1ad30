"""The emulator's CPU, punctuality and memory, beside Locust and k6. Needs Linux and two free cores."""

import contextlib
import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow.parquet as pq

from benchmarks._emulator import peers
from benchmarks._emulator.rig import HERE, Rig

HTTP, GABRIEL = "HTTP POST", "Gabriel over WebSocket"
SATURATING_USERS = 64
MANY_USERS, FPS = 800, 15
LINK = {"delay": "10ms", "rate": "100Mbit"}
LOSSY_LINK = {**LINK, "loss": "1%"}


def saturated_emulator(rig):
    """Cameras offer a quarter more than a first try could send. Recording the rest is part of the cost."""
    offered = 30_000
    for _ in range(2):
        with rig.emulator(users=SATURATING_USERS, fps=offered / SATURATING_USERS, seconds=12) as shard:
            cost = rig.cost(shard)
        offered = 1.25 * cost.frames_a_second
    return cost


def peer_costs(rig):
    users = str(SATURATING_USERS)
    locust = [
        peers.locust(),
        "-f",
        HERE / "locustfile.py",
        "--headless",
        "--only-summary",
        "-H",
        rig.http_url,
    ]
    k6 = [
        peers.k6(),
        "run",
        "--no-usage-report",
        "--quiet",
        "--address=",
        "--vus",
        users,
        "--duration",
        "60s",
    ]
    return {
        (f"Locust {peers.LOCUST_VERSION}, FastHttpUser", HTTP): rig.peer_cost(
            [*locust, "-u", users, "-r", users, "-t", "60s"]
        ),
        (f"k6 {peers.K6_VERSION}", HTTP): rig.peer_cost(
            [*k6, HERE / "k6_http.js"], URL=rig.http_url, FRAME=str(rig.folder / "frame.bin")
        ),
        (f"k6 {peers.K6_VERSION}, like for like", GABRIEL): rig.peer_cost(
            [*k6, HERE / "k6_websocket.js"], URL=rig.websocket_url, FRAME=str(rig.folder / "message.bin")
        ),
    }


def compare_cost(rig):
    costs = peer_costs(rig)
    best = min(cost.microseconds_a_frame for cost in costs.values())
    best_http = min(cost.microseconds_a_frame for (_, protocol), cost in costs.items() if protocol == HTTP)
    bare = [sys.executable, HERE / "bare_client.py", rig.websocket_url, str(SATURATING_USERS)]
    costs["Bare picows client, as a floor", GABRIEL] = rig.peer_cost(bare)
    ours = saturated_emulator(rig)
    costs["cloudletbench", GABRIEL] = ours
    print("| Client, saturated | Protocol | CPU a frame | Frames a second | Core used |")
    print("|---|---|--:|--:|--:|")
    for (client, protocol), (microseconds, rate, share) in costs.items():
        figures = f"{microseconds:.0f} µs | {rate:,.0f} | {share:.0%}"
        print(f"| {client} | {protocol} | {figures} |")
    return [
        ("CPU a frame, of the better HTTP peer's", ours.microseconds_a_frame / best_http, 0.2),
        ("CPU a frame, of the best peer's on any protocol", ours.microseconds_a_frame / best, 0.2),
    ]


def p99_lateness_ms(results):
    chunks = [pq.read_table(path, columns=["planned", "sent"]) for path in results.rglob("frames-*.parquet")]
    lateness = np.concatenate([chunk["sent"].to_numpy() - chunk["planned"].to_numpy() for chunk in chunks])
    return 1e3 * np.nanpercentile(lateness, 99)


def paced(rig, *, users, seconds, link=None):
    """Returns the cost, and the resident bytes after each quarter of the run."""
    with rig.emulator(users=users, fps=FPS, seconds=seconds + 2, link=link) as shard:
        began, cost, memory = time.monotonic(), rig.cost(shard, windows=1, seconds=seconds / 8), []
        for quarter in (1, 2, 3, 4):
            time.sleep(max(0, began + quarter * seconds / 4 - time.monotonic()))
            memory.append(shard.memory_full_info().uss)
    return cost, memory


def hold_many_users(rig):
    print(f"\n| At {FPS} fps on one core | Users | p99 lateness | Skipped | CPU a frame | Core used |")
    print("|---|--:|--:|--:|--:|--:|")
    control = [sys.executable, HERE / "empty_loop.py", str(MANY_USERS), str(FPS), "15"]
    with rig.process(control, stdout=subprocess.PIPE) as loop:
        print(f"| Empty loop, as a control | {MANY_USERS} | {1e3 * float(loop.stdout.read()):.2f} ms | | | |")

    def row(name, users, *, seconds=20, link=None):
        cost, memory = paced(rig, users=users, seconds=seconds, link=link)
        lateness, frames = p99_lateness_ms(rig.out), rig.point["frames"]
        skipped = frames["skipped"] / (frames["skipped"] + frames["sent"])
        figures = f"{lateness:.2f} ms | {skipped:.2%} | {cost[0]:.0f} µs | {cost.core_share:.0%}"
        print(f"| {name} | {users} | {figures} |")
        return lateness, memory

    lateness, memory = row("Unshaped", MANY_USERS, seconds=100)
    _, memory_of_half = row("Unshaped", MANY_USERS // 2, seconds=30)
    row("Modelled: 10 ms, 100 Mbit", MANY_USERS // 2, link=LINK)
    row("Modelled, with 1% loss", MANY_USERS // 8, link=LOSSY_LINK)
    sizes = ", ".join(f"{size / 1e6:.0f}" for size in memory)
    print(f"\nPrivate memory with {MANY_USERS} users after 25, 50, 75 and 100 s: {sizes} MB.")
    return [
        (f"p99 lateness of {MANY_USERS} users, ms", lateness, 2),
        ("Memory after 100 s over that after 25 s", memory[-1] / memory[0], 1.05),
        ("KB a user", (memory[-1] - memory_of_half[-1]) / (MANY_USERS // 2) / 1e3, 100),
    ]


def main():
    psutil.cpu_times_percent()
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        figures = compare_cost(rig) + hold_many_users(rig)
    # A virtual core that is taken away makes every frame that falls due meanwhile late.
    print(f"The hypervisor withheld the cores for {psutil.cpu_times_percent().steal:.1f}% of the time.")
    print("\n| Target | Measured | At most | |\n|---|--:|--:|---|")
    for name, measured, most in figures:
        print(f"| {name} | {measured:.2f} | {most} | {'met' if measured <= most else 'missed'} |")
    sys.exit(any(measured > most for _, measured, most in figures))


if __name__ == "__main__":
    main()
