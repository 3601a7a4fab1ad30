"""Whatever a child does, and whatever is done to its keeper, ending it is quick and leaves nothing."""

import signal
import sys
import time

import psutil
import pytest

from cloudletbench_cli.local import processes
from cloudletbench_cli.local.processes import Launcher
from tests.local.processes import survivors

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the keeper")

STUBBORN = "trap '' TERM; sleep 600 & echo $$ $!; wait"


def started(tmp_path, script, **options):
    """The script prints the ids of its processes."""
    launcher = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list, **options)
    child = launcher.start("child", ["sh", "-c", script])
    while not (printed := child.log.read_text()).endswith("\n"):
        time.sleep(0.01)
    return launcher, child, [psutil.Process(int(pid)) for pid in printed.split()]


def test_a_daemon_ends_too(tmp_path):
    launcher, child, family = started(tmp_path, "(setsid sleep 600 & echo $!); sleep 600")
    launcher.end([child])
    assert not survivors(family)


def test_a_killed_keeper_leaves_nothing(tmp_path):
    launcher, child, family = started(tmp_path, STUBBORN)
    child.process.kill()
    assert not survivors(family[:1])
    launcher.end([child])
    assert not survivors(family) and "was ended by signal 9" in child.describe_end()


def test_a_frozen_keeper_does_not_hang_the_runner(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "LONGEST_END_SECONDS", 0.1)
    launcher, child, family = started(tmp_path, STUBBORN)
    child.process.send_signal(signal.SIGSTOP)
    launcher.end([child])
    assert not survivors(family)


def test_only_its_own_words_are_quoted(tmp_path):
    (tmp_path / "child.log").write_text("from an earlier run\n")
    child = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list).start(
        "child", ["sh", "-c", "echo now; exit 3"]
    )
    assert child.describe_end() == "child exited with status 3:\nnow"
