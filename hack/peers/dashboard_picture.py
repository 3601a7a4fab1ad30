"""Makes the manual's picture anew, from a real run: python -m hack.peers.dashboard_picture"""

import tempfile
from pathlib import Path

from PIL import Image

from tests.peers.watched_runs import draw, last_busy, replayed
from tests.support import REPOSITORY

PICTURE = REPOSITORY / "docs/reference/dashboard.png"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        replayed(Path(name), names=("overload",), beside=()) as watched,
    ):
        end, png = last_busy(watched.prometheus, watched.runs["overload"]), Path(name) / "drawn.png"
        draw(watched.prometheus, "experiment", png, (end - 60, end), "--sections=2", "--width=1400")
        Image.open(png).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
