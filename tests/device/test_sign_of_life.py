import sys
import threading
import time

import pytest

from cloudletbench.plan.policy import device_overdue
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.device import DeviceProgress
from cloudletbench.results.files import ResultsFolder
from cloudletbench_vision.monitors.monitor import Sample
from cloudletbench_vision.on_device import publisher
from tests.device.studies import setup_of

HOUR = 3600


def compute(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere all threads count")
def test_only_the_evaluating_thread_shows_life():
    before = publisher._evaluation_cpu_seconds()
    other = threading.Thread(target=compute, args=[0.1])
    other.start()
    other.join()
    assert publisher._evaluation_cpu_seconds() - before < 0.05
    compute(0.1)
    assert publisher._evaluation_cpu_seconds() - before >= 0.1


def test_progress_is_written_again_only_while_the_evaluation_computes(tmp_path, monkeypatch):
    written, used = [], iter([1, 2, 6, 6, 6, 11])
    monkeypatch.setattr(publisher, "_evaluation_cpu_seconds", lambda: next(used))
    monkeypatch.setattr(ResultsFolder, "put", lambda _, path, content: written.append((path, content)))
    storing = publisher.Publisher(ResultsFolder(tmp_path), next_run(setup_of(), []), began=0, chunks=0)
    storing.tell(DeviceProgress(activity="scoring", steps_completed=0))
    for second in range(6):
        storing.add(Sample(second, {}), [])
    storing.finish()
    told = [DeviceProgress.from_json(content) for path, content in written if path.endswith("progress.json")]
    assert [progress.busy_seconds for progress in told] == [0, 5, 10]


def test_a_slow_device_may_take_days_but_not_forever():
    assert device_overdue(running=100 * HOUR, silent=600) is None
    assert "no progress for 30 minutes" in device_overdue(running=HOUR, silent=HOUR)
    assert "within 7 days" in device_overdue(running=200 * HOUR, silent=0)
