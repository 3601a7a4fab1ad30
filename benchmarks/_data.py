"""Where other people's recordings and data sets are read from."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CLOUDLETBENCH_TEST_DATA", "../shared/data"))
