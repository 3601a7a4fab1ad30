"""Frames that a run's files should hold, and do not."""

from collections.abc import Iterator

from cloudletbench_analysis.edgedroid.runs import EdgeDroidRun

_MOST_SKIPPED = 0.1
"""EdgeDroid's script skips the odd frame that it does not find in the packet capture."""
_LEAST_COVERED = 0.5
"""It also cuts 10 s from each end of a run."""


def missing_frames(run: EdgeDroidRun) -> Iterator[str]:
    """Each as a clause. The rest would pass for the whole, or a lighter load for the full one."""
    all_began, first_ended = run.clients["start"].max(), run.clients["end"].min()
    columns = (run.clients[name] for name in ("client_id", "success"))
    for client, success in zip(*columns, strict=True):
        frames = run.frames[run.frames["client_id"] == client]
        if frames.empty:
            yield f"client {client} has no frames"
            continue
        sent = int(frames["frame_id"].max() - frames["frame_id"].min()) + 1
        if sent - len(frames) > _MOST_SKIPPED * sent:
            yield f"client {client} sent at least {sent:,} frames, but {len(frames):,} are recorded"
        covered = min(frames["client_recv"].max(), first_ended) - max(frames["client_send"].min(), all_began)
        window = first_ended - all_began
        if success and window > 0 and covered < _LEAST_COVERED * window:
            yield (
                f"the frames of client {client} cover {max(covered, 0) / 1000:.1f} s of the "
                f"{window / 1000:.1f} s for which all clients ran"
            )
