"""Decodes a video file, and turns its stamps, which may be uneven or faulty, into frames at an even rate."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median_low
from typing import Any, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_FPS, MAX_FRAMES, check_pixels
from cloudletbench.resources.traceset import DEFAULT_FPS
from cloudletbench.traces.blocks import opened_file
from cloudletbench.traces.pictures import UPRIGHT, orientation_for, turned

END_TOLERANCE = 0.5
"""Seconds. Players round a video's length."""
_TIME_TOLERANCE = 0.001
"""Seconds. Containers round a frame's time."""
_FASTEST_BURST = 120
"""Frames a second. Screen recorders write some frames within a millisecond of each other."""


class Stamp(NamedTuple):
    """In seconds. Containers do not always have each."""

    presentation: float | None
    decoding: float | None
    duration: float | None = None
    is_after_damage: bool = False


def frame_times(stamps: Sequence[Stamp], period: float, longest_gap: float) -> list[float]:
    """From 0, and never falling. They stop where frames were lost to damage.

    A frame follows the one before by `period` if it has no stamp, or if the clock was set anew: then its
    stamp goes back, or on by more than `longest_gap`.
    """
    # AVI has no presentation stamps, and those made up for it are out of order where there are B-frames.
    clock = min([s.presentation for s in stamps], [s.decoding for s in stamps], key=_faults)
    times: list[float] = []
    origin = None
    for stamp, reading in zip(stamps, clock, strict=True):
        last = times[-1] if times else -period
        time = last + period
        if reading is not None:
            if origin is None or not -END_TOLERANCE < reading - origin - last <= longest_gap:
                origin = reading - time
            time = max(reading - origin, last)
        if stamp.is_after_damage and time - last > 2.5 * period:
            break
        times.append(time)
    return times


def _faults(clock: Sequence[float | None]) -> int:
    """A decoder's last frames have no decoding stamp, which is no fault."""
    known = [reading for reading in clock if reading is not None]
    return sum(later <= earlier for earlier, later in pairwise(known)) if known else len(clock)


def is_even(times: Sequence[float], length: float, fps: float) -> bool:
    """Whether each frame can be shown once, and be within half a frame of its time."""
    is_held = length - times[-1] > 1 / fps + END_TOLERANCE
    return not is_held and all(abs(time * fps - index) < 0.5 for index, time in enumerate(times))


def full_rate(times: Sequence[float], stated: float) -> float:
    """The rate of the quickest stretches, which is the camera's own while it has light enough."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times) if later > earlier)
    if not gaps:
        return stated
    usual = median_low(gap for gap in gaps if gap <= 1.2 * gaps[len(gaps) // 10])
    quick = 1 / fmean(gap for gap in gaps if abs(gap / usual - 1) < 0.2)  # Stamps may be whole milliseconds.
    rate = stated if abs(quick / stated - 1) < 0.05 else float(f"{quick:.3g}")
    return min(rate, max(_FASTEST_BURST, round(len(gaps) / times[-1])), MAX_FPS)


@dataclass(frozen=True)
class Timeline:
    times: Sequence[float]
    """Of each frame, as a player's clock has them."""
    end: float
    fps: float
    is_even: bool

    def shown(self, start: float = 0, end: float = math.inf) -> list[int]:
        """The number of the frame in view at each tick of a span. Where the rate varies, frames repeat."""
        own = range(*(bisect_left(self.times, time - _TIME_TOLERANCE) for time in (start, end)))
        if self.is_even or not own.stop:
            return list(own)
        first = self._tick(max(start, self.times[0]))
        count = max(self._tick(min(end, self.end)) - first, bool(own))
        shown: list[int] = []
        for frame in own:
            tick = min(self._tick(self.times[frame]) - first, count - 1)
            shown += [frame - 1] * (tick - len(shown))
            if len(shown) > min(tick + 1, count - 1):  # Rather than be dropped, a frame comes a tick late.
                shown.pop()
            shown.append(frame)
        return shown + [own.stop - 1] * (count - len(shown))

    def _tick(self, time: float) -> int:
        return round((time - self.times[0]) * self.fps)


def plausible_rate(*stated: Fraction | None) -> float:
    return next((round(float(rate), 6) for rate in stated if rate and 0 < rate <= MAX_FPS), DEFAULT_FPS)


# Playlists, which make FFmpeg open other files, are not among them.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg"
_LEAST_READ = 0.9
"""Of the length that a container announces. Many announce a little too much."""
_LONGEST_MPEG_GAP = 10.0
"""Seconds. An MPEG stream's clock jumps where recordings were joined; FFmpeg draws the line here too."""
_LONGEST_CODEC_DELAY = 0.1
"""Seconds. Where the picture starts no later than this after the sound, the two were recorded together."""
# By their numbers in ITU-T H.273: PQ and HLG; BT.2020, XYZ and the two P3s; BT.709.
_HDR_TRANSFERS, _WIDE_PRIMARIES, _BT_709 = (16, 18), (9, 10, 11, 12), 1


class Video:
    def __init__(self, path: Path, container: InputContainer, stream: av.VideoStream, damaged: bool) -> None:
        self._path, self._container, self._stream, self._is_damaged = path, container, stream, damaged
        self._mean_fps = plausible_rate(stream.average_rate, stream.guessed_rate)
        self._stamps: list[Stamp] = []
        self._read_to = 0.0
        """The end of the latest picture or sound, on the container's clock."""
        self._reformatter = VideoReformatter()  # One for all frames: its tables for HDR take seconds.
        self._matrix: NDArray[np.int32] | None = None
        """Three rows of three. It says how the picture is rotated or mirrored for showing."""

    @property
    def announced_frames(self) -> int:
        return self._stream.frames or max(round(self._announced_seconds * self._mean_fps), 0)

    @property
    def _announced_seconds(self) -> float:
        if self._container.format.name == "avi":  # FFmpeg shortens its duration to fit a file that is cut.
            return self._stream.frames / self._mean_fps
        duration = (self._container.duration or 0) / av.time_base
        counts_from_zero = self._container.format.name.startswith(("matroska", "flv", "asf"))
        return duration - self._start if counts_from_zero else duration

    @property
    def _start(self) -> float:
        """Of the first picture or sound, on the container's clock."""
        return (self._container.start_time or 0) / av.time_base

    def frames(self, *, until: float = math.inf, count: float = math.inf) -> Iterator[av.VideoFrame]:
        """As far as they can be decoded, or a little beyond `until` seconds or `count`. Call it once."""
        beyond = 0
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if not self._stamps:  # A stream may begin between two key frames.
                    continue
                self._is_damaged = True
                return
            for frame in frames:
                if not self._stamps:
                    matrix = frame.side_data.get("DISPLAYMATRIX")
                    self._matrix = None if matrix is None else np.frombuffer(bytes(matrix), np.int32)
                self._stamps.append(self._stamp(frame))
                check_pixels(self._path, frame.width, frame.height)
                yield frame
                first, last = self._stamps[0].presentation, self._stamps[-1].presentation
                is_late = first is not None and last is not None and last - first > until
                beyond += is_late or len(self._stamps) > count
                if beyond > 32:  # Stamps may be out of order by as many frames as a decoder holds.
                    return

    def pixels(self, frame: av.VideoFrame, layout: str) -> NDArray[Any]:
        """Upright, and in the colours of an ordinary screen. `layout` is rgb24 or bgr24."""
        is_wide = frame.color_trc in _HDR_TRANSFERS or frame.color_primaries in _WIDE_PRIMARIES
        colours = _BT_709 if is_wide else None
        try:
            converted = self._reformatter.reformat(
                frame,
                format=layout,
                interpolation="BICUBIC",
                dst_color_trc=colours,
                dst_color_primaries=colours,
            )
        except av.FFmpegError as error:
            raise InputError(f"{self._path}: its colours cannot be converted: {error.strerror}") from None
        return turned(converted.to_ndarray(), self.orientation)

    @property
    def orientation(self) -> int:
        """The turn that its frames need, as EXIF numbers it. The first frame tells."""
        if self._matrix is None:
            return UPRIGHT
        (across, down), (side_across, side_down) = self._matrix[[0, 4]], self._matrix[[3, 1]]
        if is_sideways := bool(abs(side_down) > abs(across)):
            across, down = side_across, side_down
        return orientation_for(
            is_sideways=is_sideways, down=-1 if down < 0 else 1, across=-1 if across < 0 else 1
        )

    def timeline(self, *, whole: bool) -> Timeline:
        """Of what `frames` gave. `whole` demands that this was all of the video."""
        stated = plausible_rate(self._stream.guessed_rate, self._stream.average_rate)
        may_jump = self._container.format.name in ("mpeg", "mpegts")
        period = 1 / self._mean_fps
        times = frame_times(self._stamps, period, _LONGEST_MPEG_GAP if may_jump else math.inf)
        if not times:
            raise InputError(f"{self._path}: it has no frame that can be decoded")
        last = self._stamps[len(times) - 1]
        length = times[-1] + (last.duration or period)
        start = self._stamps[0].presentation or 0
        read_to = self._read_to if len(times) == len(self._stamps) else start + length
        least = _LEAST_READ * self._announced_seconds - 2 * period
        if whole and max(read_to - self._start, length) < least:
            raise InputError(
                f"{self._path}: only {len(times)} of its {self.announced_frames} frames can be read; "
                "is it cut short or damaged?"
            )
        even = is_even(times, length, self._mean_fps)
        if even:
            fps, length = self._mean_fps, times[-1] + period
        else:
            fps = full_rate(times, stated)
            if not self._is_damaged and not may_jump:
                # A screen recorder writes nothing while the screen is still, though its sound goes on.
                length = max(length, read_to - start)
        if length * fps > MAX_FRAMES:
            raise InputError(f"{self._path}: it lasts {length:.0f}s, and the limit is {MAX_FRAMES} frames")
        delay = self._delay(start)
        return Timeline([delay + time for time in times], delay + length, fps, even)

    def _delay(self, first_stamp: float) -> float:
        """How long a player runs before the first picture. AVI's stamps are made up, so they tell nothing."""
        if self._container.start_time is None or self._container.format.name == "avi":
            return 0
        delay = first_stamp - self._start
        return delay if delay > _LONGEST_CODEC_DELAY else 0

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        packets = self._container.demux(self._stream, *self._container.streams.audio)
        # AVI counts its frames to time them, so one that is lost leaves no gap; only the index shows it.
        index = self._stream.index_entries if self._container.format.name == "avi" else ()
        count = 0
        while True:
            with _errors() as errors:
                try:
                    packet = next(packets, None)
                except (av.FFmpegError, IndexError):  # The latter is PyAV's for a stream that begins midway.
                    self._is_damaged = True
                    return
            self._is_damaged |= _blames(self._container, errors)
            if packet is None:
                return
            self._is_damaged |= packet.is_corrupt
            if packet.pts is not None and not packet.is_discard:  # An edit list leaves those out.
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._read_to = max(self._read_to, end)
            if packet.stream is not self._stream:
                continue
            count += 1
            if count < len(index) and index[count - 1].pos < index[count].pos <= (packet.pos or 0):
                self._is_damaged = True
                return
            yield cast("av.Packet[av.VideoStream]", packet)

    def _stamp(self, frame: av.VideoFrame) -> Stamp:
        unit = float(self._stream.time_base or 0)
        presentation, decoding, duration = (
            None if value is None else value * unit for value in (frame.pts, frame.dts, frame.duration)
        )
        return Stamp(presentation, decoding, duration, self._is_damaged)


@contextmanager
def opened_video(path: Path, expected: str = "readable video") -> Iterator[Video]:
    with opened_file(path) as file, ExitStack() as stack:
        try:
            with _errors() as errors:
                # By its descriptor, since FFmpeg takes some names for addresses or patterns.
                source, options = f"/dev/fd/{file.fileno()}", {"format_whitelist": _FORMATS}
                container = stack.enter_context(
                    av.open(source, "r", container_options=options, metadata_errors="replace")
                )
        except av.FFmpegError:
            raise InputError(f"{path}: it is no {expected}; is it cut short?") from None
        streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams or not streams[0].codec_context:
            raise InputError(f"{path}: it holds no video that can be decoded")
        check_pixels(path, streams[0].width, streams[0].height)
        yield Video(path, container, streams[0], _blames(container, errors))


@contextmanager
def _errors() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg skips the damaged part of a Matroska file, and says so only in its log."""
    level = av.logging.get_level()
    av.logging.set_skip_repeated(False)
    with av.logging.Capture() as errors:
        av.logging.set_level(av.logging.ERROR)
        try:
            yield errors
        finally:
            av.logging.set_level(level)


def _blames(container: InputContainer, errors: list[tuple[int, str, str]]) -> bool:
    name = container.format.name
    return name.startswith("matroska") and any(source == name for _, source, _ in errors)
