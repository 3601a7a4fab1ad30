"""H.264 videos with B-frames, as phones write them. Each frame shows its own number."""

from fractions import Fraction

import av
import numpy as np

from tests.traces.recordings import shade_of

EVEN = [n / 30 for n in range(60)]
DIMMING = [*EVEN[:48], *(1.6 + n / 5 for n in range(12))]
"""1.6 s at 30 frames a second, and 2.4 s at 5."""
_CLOCK = 600


def numbers_of(trace):
    return [[shade_of(frame) // 4 for frame in step] for step in trace.steps]


def film(path, times, *, sound=None, matrix=None, **options):
    """`sound` is when it starts and ends. A frame is white but for its top left quarter."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", 30, {"qp": "4", "x264-params": "bframes=3:b-adapt=0"})
        stream.width, stream.height, stream.codec_context.time_base = 64, 32, Fraction(1, _CLOCK)
        stream.codec_context.thread_count = 1
        if matrix:
            stream.set_display_matrix(
                [round(2**16 * each) for each in (*matrix[:2], 0, *matrix[2:], 0, 0, 0, 2**14)]
            )
        packets = _silence(container.add_stream("aac", 8000, layout="mono"), *sound) if sound else []
        ticks = [round(time * _CLOCK) for time in times]
        for number, tick in enumerate(ticks):
            pixels = np.full((32, 64, 3), 255, np.uint8)
            pixels[:16, :32] = 4 * number + 2
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = tick, Fraction(1, _CLOCK)
            packets += stream.encode(frame)
        packets += stream.encode()
        durations = dict(zip(ticks, [*np.diff(ticks), ticks[-1] - ticks[-2]], strict=True))
        for packet in sorted(packets, key=lambda packet: packet.dts * packet.time_base):
            if packet.stream is stream:
                packet.duration = int(durations[packet.pts])
            container.mux(packet)
    return path


def _silence(stream, start, end):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, round(8000 * (end - start))), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, round(8000 * start)
    return [*stream.encode(frame), *stream.encode()]
