"""Puts each client's times on the server's clock, where NTP failed to."""

from dataclasses import dataclass, replace

import pandas as pd

from cloudletbench_analysis.edgedroid.runs import EdgeDroidRun
from cloudletbench_analysis.summary.attempts import TIMESTAMP_SLACK, fits_round_trip

_CLIENT_RESOLUTION_MS = 1.0
# Phones stamp whole milliseconds, and drift by a few in a run.
_TOLERATED_MS = 5.0


@dataclass(frozen=True)
class ClientClock:
    behind_ms: float = 0.0
    """What was added to the client's times."""
    error_ms: float | None = None
    """Of its one-way times. None if no one offset fits them, as when a clock was set during the run."""


def synchronised(run: EdgeDroidRun) -> tuple[EdgeDroidRun, dict[int, ClientClock]]:
    """With the clock of each client that has server times."""
    frames, clients = run.frames.copy(), run.clients.copy()
    processing = (frames["server_send"] - frames["server_recv"]).to_numpy()
    rtt = (frames["client_recv"] - frames["client_send"]).to_numpy()
    timed = frames[fits_round_trip(processing / 1000, rtt / 1000)]
    clocks = {int(own["client_id"].iloc[0]): _clock(own) for _, own in timed.groupby("client_id")}
    behind = {client: clock.behind_ms for client, clock in clocks.items()}
    for table, columns in ((frames, ("client_send", "client_recv")), (clients, ("start", "end"))):
        for column in columns:
            table[column] += table["client_id"].map(behind).fillna(0)
    return replace(run, frames=frames, clients=clients), clocks


def _clock(frames: pd.DataFrame) -> ClientClock:
    """NTP stated no bound. But no trip takes less than no time, so the quickest each way bound the offset."""
    up = float((frames["server_recv"] - frames["client_send"]).min())
    down = float((frames["client_recv"] - frames["server_send"]).min())
    if up + down < -1000 * TIMESTAMP_SLACK:
        return ClientClock()
    behind = (up - down) / 2 if min(up, down) < -_TOLERATED_MS else 0.0
    return ClientClock(behind, max(abs(up - behind), abs(down + behind)) + _CLIENT_RESOLUTION_MS)
