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
_RIGHT, _WRONG, _HEARD = "#00875a", "#d4351c", "#1d70b8"


def draw_sheet(trace: Trace, check: Check | None = None) -> Image.Image:
    """With a check, it also marks the frames that the backend gave feedback on."""
    rows = list(islice(named_clips(trace), MOST_ROWS))
    heard: dict[str, dict[int, str]] = {}
    for flow in (flow for flows in (check.tries if check else ()) for flow in flows):
        heard.setdefault(flow.name, {f.frame or 0: f.feedback for f in flow.actual[-2:]})
    sheet = _Sheet(thumbnail(trace.steps[0][0], "Step 1", 0, _THUMBNAIL).size, len(rows))
    total = sum(1 for _ in trace.clips())
    cut_short = f"; the first {len(rows)} of {total} clips" if total > len(rows) else ""
    sheet.title(
        f"{trace.digest[:19]}, {trace.fps:g} frames a second{', synthetic' * trace.synthetic}{cut_short}"
    )
    for row, (name, clip, is_wrong) in enumerate(rows):
        sheet.label(row, name, f"{len(clip.frames)} frames, {len(clip.frames) / trace.fps:.1f} s")
        said = heard.get(name, {})
        for column, frame in enumerate(chosen_frames(clip, said)):
            is_key = frame == clip.key_frame
            marks = ["key frame"] * is_key + [said[frame]] if frame in said else ["key frame"] * is_key
            colour = (_WRONG if is_wrong else _RIGHT) if is_key else _HEARD if marks else None
            picture = thumbnail(clip.frames[frame], name, frame, sheet.cell)
            sheet.place(row, column, picture, ", ".join([str(frame + 1), *marks]), colour)
    return sheet.image


def chosen_frames(clip: Clip, heard: Mapping[int, str]) -> list[int]:
    """Evenly spaced, except that each marked frame takes the place of the nearest."""
    last = len(clip.frames) - 1
    marked = {*heard} if clip.key_frame is None else {*heard, clip.key_frame}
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


class _Sheet:
    def __init__(self, first: tuple[int, int], rows: int) -> None:
        self.cell = (_THUMBNAIL[0], max(first[1], 48))
        self._across, self._down = self.cell[0] + _GAP, self.cell[1] + _CAPTION_HEIGHT + _GAP
        size = (_LABEL_WIDTH + _COLUMNS * self._across, _TITLE_HEIGHT + rows * self._down)
        self.image = Image.new("RGB", size, _PAPER)
        self._pen = ImageDraw.Draw(self.image)
        self._large, self._small = ImageFont.load_default(18), ImageFont.load_default(14)

    def title(self, text: str) -> None:
        self._pen.text((_GAP, _GAP), text, _INK, self._large)

    def label(self, row: int, name: str, length: str) -> None:
        lines = name.split(", ")
        top = _TITLE_HEIGHT + row * self._down
        for number, line in enumerate(lines):
            self._pen.text((_GAP, top + 20 * number), line, _INK, self._large)
        self._pen.text((_GAP, top + 20 * len(lines) + 2), length, _FAINT, self._small)

    def place(self, row: int, column: int, picture: Image.Image, caption: str, colour: str | None) -> None:
        left, top = _LABEL_WIDTH + column * self._across, _TITLE_HEIGHT + row * self._down
        if colour:
            self._pen.rectangle(
                (left - 4, top - 4, left + picture.width + 3, top + picture.height + 3), colour
            )
        self.image.paste(picture, (left, top))
        self._pen.text((left, top + picture.height + 5), caption, colour or _FAINT, self._small)
