"""The columns of a reply, from parts whose times are known exactly."""

import math

import pytest

from cloudletbench.results.samples import FRAMES
from cloudletbench.wire.events import Generated
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.transports.base import Part
from cloudletbench_emulator.users.reading import CHARACTERS_A_WORD, ChunkSize, Reading

TEN_CHARACTERS_A_SECOND = 600 / CHARACTERS_A_WORD


def reading(*parts):
    """Each part is a time and its text, in chunks that are parted by |."""
    read = Reading(TEN_CHARACTERS_A_SECOND)
    for at, text in parts:
        read.add(Part(1, 100, text.replace("|", ""), len(text.split("|")) if text else 0), at)
    return read


def row(columns):
    recorder = Recorder()
    recorder.frame(0, 1, (0, 0, 0, 0), *[0.0] * 7, 0, 0, 0, 0, generation=columns)
    [frame] = recorder.take(0).frames
    return {column.name: frame[column.name] for column in FRAMES.columns}


def whole(read, tokens, sizes=None):
    return row(read.whole(Generated("", 7, tokens), 99, sizes or ChunkSize()))


@pytest.mark.parametrize(
    ("parts", "tokens"),
    [
        ([(1 + n / 50, "ab") for n in range(10)], 10),
        ([(1 + n / 50, "ab") for n in range(10)], None),
        ([(1 + n / 50, "a" * (n + 1)) for n in range(10)], 11),  # With the token that ends it.
        ([(1 + n * 4 / 50, "abababab") for n in range(3)], 12),
        ([(1, "ab"), (1.08, "abababab"), (1.16, "abababab")], 9),
        ([(1, "ab|ab|ab"), (1.02, "ab"), (1.06, "ab|ab")], 6),
        ([(0.1, ""), (0.5, "\n"), (1, "ab"), (1.02, "ab"), (5, "")], 3),
    ],
)
def test_tokens_every_20_ms_are_so_however_they_are_packed(parts, tokens):
    columns = whole(reading(*parts), tokens)
    assert (columns["firstToken"], columns["tokenGap"]) == pytest.approx((1, 0.02))
    assert columns["outputTokens"] == pytest.approx(tokens or math.nan, nan_ok=True)


def test_a_reply_that_came_at_once_has_no_gap():
    assert math.isnan(whole(reading((1, "ab|ab|ab")), 3)["tokenGap"])


def test_a_pause_is_a_stall_only_once_the_text_has_run_out():
    read = reading((1, "x" * 20), (2.5, "x" * 10), (4.75, "x" * 10), (6, "x" * 5))
    assert (whole(read, 4)["longestStall"], read.read_until) == pytest.approx((0.75, 6.5))


def test_an_interruption_keeps_the_wait_that_it_broke_off():
    columns = row(reading((1, "x")).interrupted(3, ChunkSize()))
    assert (columns["longestStall"], columns["tokenGap"], columns["interrupted"]) == pytest.approx(
        (1.9, 2, 1)
    )


def test_an_interruption_counts_tokens_as_whole_replies_had_them():
    parts, sizes = [(1 + n * 4 / 50, "abababab") for n in range(5)], ChunkSize()
    whole(reading(*parts), 20, sizes)
    assert row(reading(*parts[:3]).interrupted(1.17, sizes))["tokenGap"] == pytest.approx(0.02)
