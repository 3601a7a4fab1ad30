import subprocess
import sys

import pytest

WRITE_A_CHUNK = """
import numpy, cloudletbench_emulator.__main__
from cloudletbench.results.samples import FRAMES
FRAMES.to_parquet(numpy.zeros(2, FRAMES.row))
"""


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import cloudletbench_cli.main", {"numpy", "pandas", "pydantic", "kubernetes", "cv2", "aiohttp"}),
        ("from cloudletbench import run", {"pandas", "matplotlib", "kubernetes", "cv2", "torch"}),
        (WRITE_A_CHUNK, {"pandas", "kopf", "kubernetes", "cv2", "scipy"}),
    ],
    ids=["help", "run", "emulator"],
)
def test_heavy_libraries_stay_out(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    )
    assert not unwanted.intersection(loaded.split())
