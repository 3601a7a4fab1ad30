"""Other people's recordings and data sets: where they are, and what their files do not say."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CLOUDLETBENCH_TEST_DATA", "../shared/data"))

CAMVID = {
    "classNames": [
        *("sky", "building", "pole", "road", "pavement", "tree"),
        *("sign", "fence", "car", "pedestrian", "bicyclist"),
    ],
    "void": [11],
}
