"""Shows a backend every frame of a recording, to find its steps or to check them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from cloudletbench.errors import InputError, RunError
from cloudletbench.traces.cutting import Cut, Cutter
from cloudletbench.traces.flow import Check, ClipFlow, Cue, Feedback, Outcome, tries_to_cover
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_cli.tracing.backend import BackendClient, Response, RunningBackend, excerpt


@dataclass(frozen=True)
class Replay:
    backend: RunningBackend
    trace: Trace
    real_time: bool
    """Whether frames wait for their time. None is skipped either way."""

    async def find_steps(self, most_steps: int | None, say: Callable[[str], None]) -> Cut:
        frames, fps = self.trace.main_frames(), self.trace.fps
        cutter, lost, last = Cutter(most_steps), 0, None
        async with self.backend.connect() as client:
            async for index, response in self._play(client, frames):
                lost, last = lost + response.is_lost, response.content or last
                if response.is_lost:
                    continue
                if news := cutter.on_feedback(index, response.feedback, response.step):
                    say(f"{news}, at {index / fps:.1f} s (frame {index + 1}).")
                if cutter.is_full:
                    break
        if not cutter.steps_done:
            raise InputError(
                f"{self.backend.choice.name} gave no positive feedback on any of {len(frames)} frames. "
                f"Its last reply was: {excerpt(last) or '(empty)'}\n"
                "Say under backend.protocol.feedback what counts as positive, or give --step-ends"
            )
        cut = cutter.cut(frames, fps)
        notes = [*cut.notes, *([f"The backend refused or dropped {lost} frames."] if lost else [])]
        return Cut(
            replace(cut.trace, synthetic=self.trace.synthetic).with_labels_of(self.trace), cut.rest, notes
        )

    async def check(self) -> Check:
        tries = [await self._try(cues) for cues in tries_to_cover(self.trace)]
        as_expected = all(flow.outcome == "asExpected" for flows in tries for flow in flows)
        return Check(backend=self.backend.choice.name, as_expected=as_expected, tries=tries)

    async def _try(self, cues: Sequence[Cue]) -> list[ClipFlow]:
        flows: list[ClipFlow] = []
        async with self.backend.connect() as client:
            for cue in cues:
                is_on_course = not flows or flows[-1].outcome == "asExpected"
                unreached = ClipFlow(name=cue.name, expected=cue.expected)
                flows.append(await self._clip(client, cue) if is_on_course else unreached)
        return flows

    async def _clip(self, client: BackendClient, cue: Cue) -> ClipFlow:
        actual: list[Feedback] = []
        outcome: Outcome | None = None
        sent, lost, previous, telling = 0, 0, Response(False), None
        async for index, response in self._play(client, cue.clip.frames):
            sent, lost = index + 1, lost + response.is_lost
            is_new = (response.feedback, response.step) != (previous.feedback, previous.step)
            if response.feedback and is_new:
                actual.append(Feedback(feedback=response.feedback, frame=index, step=response.step))
                outcome, telling = cue.judge(actual[-1]), response.content
            previous = response
            if outcome:
                break
        return ClipFlow(
            name=cue.name,
            expected=cue.expected,
            actual=actual,
            frames_sent=sent,
            frames_lost=lost,
            outcome=outcome or "missed",
            last_reply=None if outcome == "asExpected" else excerpt(telling or previous.content) or None,
        )

    async def _play(
        self, client: BackendClient, frames: Sequence[Frame]
    ) -> AsyncIterator[tuple[int, Response]]:
        for index, frame in enumerate(frames):
            if self.backend.interrupted.is_set():
                raise RunError("interrupted")
            due = time.monotonic() + self.real_time / self.trace.fps
            yield index, await client.send_frame(frame)
            await asyncio.sleep(max(0, due - time.monotonic()))
