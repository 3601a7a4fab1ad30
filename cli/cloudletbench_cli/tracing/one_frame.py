"""Sends one frame of an Experiment to its backend, to see that the two understand each other."""

import asyncio
import base64
import io
from dataclasses import replace
from pathlib import Path

from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests, load_manifests
from cloudletbench.plan.points import application_points
from cloudletbench.records import Record
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.sources import read_trace
from cloudletbench.traces.trace import Frame
from cloudletbench_cli.tracing.backend import RunningBackend, choose_backend, excerpt, running
from cloudletbench_emulator.exchange import RoundTrip
from cloudletbench_emulator.users.camera import encode_anew

_LONGEST_REPLY = 2000


class SentFrame(Record):
    jpeg: str
    """In Base64."""
    size_bytes: int
    width: int
    height: int
    answered: bool
    """False if a run would count the frame as lost."""
    round_trip_ms: float
    reply: str

    def as_text(self) -> str:
        sent = f"Sent a JPEG of {self.width}x{self.height}, {self.size_bytes / 1000:.0f} kB."
        if not self.answered:
            return f"{sent}\nThe backend refused it, so a run would count it as lost:\n{self.reply}"
        time = f"{self.round_trip_ms:.0f} ms, without an emulated link"
        return f"{sent}\nThe backend answered in {time}:\n{self.reply or '(nothing)'}"


def send_one_frame(
    manifest: Path, *, experiment: str | None, pool: str | None, endpoint: str | None
) -> SentFrame:
    choice = choose_backend(str(manifest), experiment=experiment, pool=pool, endpoint=endpoint)
    frame = _middle_frame(choice.manifests or load_manifests([manifest]), experiment, pool)
    with running(choice) as backend:
        trip = asyncio.run(_send(replace(backend, waits_for_port=False), frame))
    with Image.open(io.BytesIO(frame)) as image:
        width, height = image.size
    return SentFrame(
        jpeg=base64.b64encode(frame).decode(),
        size_bytes=len(frame),
        width=width,
        height=height,
        answered=trip.reply.outcome is FrameOutcome.ANSWERED,
        round_trip_ms=1000 * (trip.answered - trip.sent),
        reply=excerpt(trip.reply.content, _LONGEST_REPLY, whole=True),
    )


def _middle_frame(manifests: Manifests, experiment: str | None, pool: str | None) -> Frame:
    """As the first group sends it. A video's first frame is often dark."""
    setup = manifests.setup(experiment, where=None)
    users = ((point, group) for point in application_points(setup) for group in point.groups)
    point, group = next(((p, g) for p, g in users if pool in (None, g.pool)), (None, None))
    if point is None or group is None:
        raise InputError(f"no users of {setup.experiment.name} send frames to the pool {pool}")
    spec = setup.trace_sets[point.trace_set].spec
    if not (spec.recording or spec.rendered):
        raise InputError(f"TraceSet {point.trace_set} has {spec.variant}, and no recording")
    frames = read_trace(spec).main_frames()
    frame = frames[len(frames) // 2]
    return encode_anew(frame, group.camera) if group.camera and group.camera.resolved() else frame


async def _send(backend: RunningBackend, frame: Frame) -> RoundTrip:
    async with backend.connect() as client:
        return await client.round_trip(frame, loading_seconds=3)
