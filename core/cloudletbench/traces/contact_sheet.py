"""A picture of a trace: a row of frames for each step, with its key frame marked."""

import io
from collections.abc import Mapping
from itertools import islice

from PIL import Image, ImageDraw, ImageFont, ImageOps

from cloudletbench.errors import InputError
from cloudletbench.traces.flow import Check
from cloudletbench.traces.trace import Clip, Frame, Trace, named_clips

MOST_ROWS = 200

_COLUMNS = 7
_THUMBNAIL = (208, 156)
_GAP, _LABEL_WIDTH, _CAPTION_HEIGHT, _TITLE_HEIGHT = 10, 170, 24, 44
_PAPER, _INK, _FAINT = "white", "#1c1c1c", "#666666"
_RIGHT, _WRONG, _FEEDBACK = "#00875a", "#d4351c", "#1d70b8"


def draw_sheet(trace: Trace, check: Check | None = None) -> Image.Image:
    """With a check, it also marks the frames that the backend gave feedback on."""
    rows = list(islice(named_clips(trace), MOST_ROWS))
    feedback: dict[str, dict[int, str]] = {}
    for flow in (flow for flows in (check.tries if check else ()) for flow in flows):
        feedback.setdefault(flow.name, {f.frame or 0: f.feedback for f in flow.actual[-2:]})
    cell = (_THUMBNAIL[0], max(thumbnail(trace.steps[0][0], "Step 1", 0, _THUMBNAIL).height, 48))
    across, down = cell[0] + _GAP, cell[1] + _CAPTION_HEIGHT + _GAP
    sheet = Image.new("RGB", (_LABEL_WIDTH + _COLUMNS * across, _TITLE_HEIGHT + len(rows) * down), _PAPER)
    pen, large, small = ImageDraw.Draw(sheet), ImageFont.load_default(18), ImageFont.load_default(14)
    title = f"{trace.digest[:19]}, {trace.fps:g} frames a second{', synthetic' * trace.synthetic}"
    if (total := sum(1 for _ in trace.clips())) > len(rows):
        title += f"; the first {len(rows)} of {total} clips"
    pen.text((_GAP, _GAP), title, _INK, large)
    for row, (name, clip, is_wrong) in enumerate(rows):
        top, lines, said = _TITLE_HEIGHT + row * down, name.split(", "), feedback.get(name, {})
        for number, line in enumerate(lines):
            pen.text((_GAP, top + 20 * number), line, _INK, large)
        length = f"{len(clip.frames)} frames, {len(clip.frames) / trace.fps:.1f} s"
        pen.text((_GAP, top + 20 * len(lines) + 2), length, _FAINT, small)
        for column, frame in enumerate(chosen_frames(clip, said)):
            is_key, left = frame == clip.key_frame, _LABEL_WIDTH + column * across
            marks = ["key frame"] * is_key + ([said[frame]] if frame in said else [])
            colour = (_WRONG if is_wrong else _RIGHT) if is_key else _FEEDBACK if marks else None
            picture = thumbnail(clip.frames[frame], name, frame, cell)
            if colour:
                pen.rectangle((left - 4, top - 4, left + picture.width + 3, top + picture.height + 3), colour)
            sheet.paste(picture, (left, top))
            caption = ", ".join([str(frame + 1), *marks])
            pen.text((left, top + picture.height + 5), caption, colour or _FAINT, small)
    return sheet


def chosen_frames(clip: Clip, feedback: Mapping[int, str]) -> list[int]:
    """Evenly spaced, except that each marked frame takes the place of the nearest."""
    last = len(clip.frames) - 1
    marked = {*feedback} if clip.key_frame is None else {*feedback, clip.key_frame}
    even = {round(column * last / (_COLUMNS - 1)) for column in range(_COLUMNS)} - marked
    for frame in sorted(marked):
        if len(even) + len(marked) > _COLUMNS:
            even.remove(min(even - {0, last}, key=lambda other: abs(other - frame)))
    return sorted(even | marked)


def thumbnail(frame: Frame, name: str, index: int, size: tuple[int, int]) -> Image.Image:
    try:
        with Image.open(io.BytesIO(frame), formats=["JPEG"]) as image:
            image.draft("RGB", size)
            return ImageOps.contain(image.convert("RGB"), size)
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError(f"frame {index + 1} of {name.lower()} is not a readable JPEG") from None
