"""Builds the visits of a run. It has no I/O, so live runs and simulations play the very same users."""

from collections.abc import Callable
from functools import partial

from cloudletbench.errors import InputError
from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.plan.user_checks import check_group
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.resources.sampling import Camera
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.user_models import ModelChoice, Stoic
from cloudletbench.results.attempt import Seat
from cloudletbench.results.runs import Run
from cloudletbench.traces.trace import Trace
from cloudletbench.users.model import User, UserModel, finishing_frame
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.stand_in import stand_in_cues
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.users.arrival import stays
from cloudletbench_emulator.users.custom import CustomUser
from cloudletbench_emulator.users.evolving import EvolvingPlaylist
from cloudletbench_emulator.users.flow import Device
from cloudletbench_emulator.users.human import HumanUser
from cloudletbench_emulator.users.playlist import Playlist, in_order
from cloudletbench_emulator.users.sampling import sampler_for
from cloudletbench_emulator.users.stoic import StoicUser
from cloudletbench_emulator.users.stream import Reel, Stream
from cloudletbench_emulator.users.task import Footage, Person, Task
from cloudletbench_emulator.users.visit import Dial, NewTask, Visit


class Cast:
    """What the users of one run share. Raises InputError where they cannot play the trace."""

    def __init__(
        self, run: Run, info: TraceInfo, trace: Trace, finish: Callable[[Trace], Trace] | None = None
    ) -> None:
        """`info` has the rate of replay. `finish` has the last word on the frames that users send."""
        self._finish = finish or stand_in_cues(run.point.backend, info)
        self._run = run
        self._info = info
        self._trace = trace
        self._stays = stays(run, info)
        self._footage: dict[Camera | None, Footage] = {}
        self._in_order = {looped: in_order(trace, looped=looped) for looped in (False, True)}
        self.groups = {group.name: group for group in run.point.population.resolved_groups()}
        for group in self.groups.values():
            check_group(group, info)
            if group.model.human and not all(map(finishing_frame, trace.clips())):
                raise InputError(
                    f"the human users of group {group.name} need frames that show a step under way, but a "
                    "step of the trace is finished in its first frame"
                )

    def trace_of(self, group: str) -> Trace:
        """The very frames that the group's users send. The first call may take long, to encode them."""
        return self._footage_of(self.groups[group]).trace

    def visit(self, seat: Seat, *, timers: Timers, recorder: Recorder, dial: Dial) -> Visit:
        group, stay, fps = self.groups[seat.group], self._stays[seat.user], self._info.fps
        device = Device(seat.user, group, fps, sampler_for(group), timers, recorder)
        user, footage = User(seat.user, fps, self._run.seed), self._footage_of(group)
        new_task: NewTask
        if group.model.stream:
            reel = Reel(device, self._playlist(user), start=stay.start)
            new_task = partial(Stream, device, footage.trace, reel)
        else:
            new_task = partial(Task, device, footage, Person(partial(_new_model, group.model, user, timers)))
        return Visit(user=seat.user, stay=stay, fps=fps, new_task=new_task, dial=dial, timers=timers)

    def _playlist(self, user: User) -> Playlist:
        run, looped = self._run, self._stays[user.number].stop is not None
        if self._info.domains is None:
            return self._in_order[looped]
        clock, users = DomainClock.of(run, self._info), run.point.population.users
        orders = self._info.domains.stream_orders
        return EvolvingPlaylist(
            self._trace, clock, user=user.number, users=users, seed=run.seed, looped=looped, orders=orders
        )

    def _footage_of(self, group: ResolvedGroup) -> Footage:
        camera = group.camera if group.camera and group.camera.resolved() else None
        if camera not in self._footage:
            self._footage[camera] = Footage(
                self._finish(_as_seen_by(camera, self._trace) if camera else self._trace)
            )
        return self._footage[camera]


def _as_seen_by(camera: Camera, trace: Trace) -> Trace:
    from cloudletbench_emulator.users.camera import encode_anew  # Few runs need Pillow.

    return trace.converted(partial(encode_anew, camera=camera))


def _new_model(choice: ModelChoice, user: User, timers: Timers) -> UserModel:
    if choice.custom:
        return CustomUser(user, choice.custom, timers)
    return HumanUser(user, choice.human) if choice.human else StoicUser(user, choice.stoic or Stoic())
