import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import REPOSITORY, unavailable

# A background job ignores SIGINT and nohup ignores SIGHUP. The commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Test workers fill the cores, and PyTorch's threads then spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# With PyTorch and pandas loaded, the collector would take a twelfth of the tests' time.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    """Other people's traces and data sets, which are read in place and never committed."""
    folder = Path(os.environ.get("CLOUDLETBENCH_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        reason = f"no test data in {folder}; set CLOUDLETBENCH_TEST_DATA"
        if "CLOUDLETBENCH_TEST_DATA" in os.environ:
            pytest.fail(reason)
        unavailable(reason)
    return folder.resolve()
