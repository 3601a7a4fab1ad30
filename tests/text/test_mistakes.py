"""Whatever is given to a reader of text files, it gives a result or names the file."""

import gzip
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.links.mahimahi import MAX_LINK_TRACE_BYTES
from cloudletbench.manifests import load_manifests
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES
from cloudletbench.manifests.edgedroid.config import MAX_CONFIG_BYTES, read_config
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.plan.link_traces import pin_link_traces
from cloudletbench.text.files import read_bytes
from cloudletbench.text.tables import MAX_TABLE_BYTES
from cloudletbench.traces.step_ends import MAX_STEP_LIST_BYTES, read_step_ends
from cloudletbench.users.fitting import read_participants
from cloudletbench_analysis.edgedroid.runs import MAX_STATS_BYTES, read_runs
from cloudletbench_analysis.edgedroid.tables import read_run_stats
from tests.edgedroid.folders import CONFIG
from tests.manifests.study import STUDY
from tests.plan.setups import make_setup
from tests.support import REPOSITORY
from tests.support_cli import invoke


def read_link_trace(path):
    setup = make_setup(population={"link": {"trace": {"path": path.name}}})
    return pin_link_traces(
        setup, population_folder=path.parent, experiment_folder=path.parent, put=lambda *_: None
    )


FOOTPRINT = min(REPOSITORY.glob("tests/formats/v1/results/*/footprint.json")).read_text()
STATS = """{"client_id": 0, "run_results": {"init": 1.5, "end": 9, "success": true,
"frames": [{"frame_id": 1, "sent": 2, "recv": 3.5, "feedback": false, "state_index": 0}]}}"""
# Each with a correct file and its limit.
READERS = {
    "manifest": (lambda path: load_manifests([path]), STUDY, MAX_MANIFEST_BYTES),
    "footprint": (read_footprint, FOOTPRINT, MAX_MANIFEST_BYTES),
    "configuration": (read_config, CONFIG, MAX_CONFIG_BYTES),
    "statistics": (lambda path: list(read_runs(path.parents[1])), STATS, MAX_STATS_BYTES),
    "runs": (
        lambda path: len(read_run_stats(path)),
        "client_id,end,run_id,start,success\n0,9.5,0,1,True\n1,8,0,2,False\n",
        MAX_TABLE_BYTES,
    ),
    "people": (
        read_participants,
        "run_id;ttf;exec_time;neuroticism\na;1,5;2;1\na;1;2 s;1\n",
        MAX_TABLE_BYTES,
    ),
    "step ends": (lambda path: read_step_ends(str(path)), "step,end\na,12.5\nb,1:05\n", MAX_STEP_LIST_BYTES),
    "link trace": (read_link_trace, "time\n1\n5.0\n20\n", MAX_LINK_TRACE_BYTES),
}
each_reader = pytest.mark.parametrize(("read", "correct", "limit"), READERS.values(), ids=READERS)


def file_in(folder):
    """A name that suits every reader."""
    (folder / "run_1").mkdir(exist_ok=True)
    return folder / "run_1" / "00_stats.json"


@each_reader
def test_what_is_no_such_file_is_named(read, correct, limit, tmp_path):
    path = file_in(tmp_path)
    path.write_text(correct)
    assert read(path)
    for content in (b"", gzip.compress(correct.encode(), mtime=0), b"\xff\xfe\x00", bytes(range(256))):
        path.write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            read(path)
    path.unlink()
    path.symlink_to(path.name)
    with pytest.raises(InputError, match=path.name):
        read(path)
    path.unlink()
    path.mkdir()
    with pytest.raises(InputError, match=f"{path.name}.*folder"):
        read(path)


@each_reader
def test_a_file_over_the_limit_is_refused(read, correct, limit, tmp_path):
    (path := file_in(tmp_path)).write_text(correct)
    os.truncate(path, limit + 1)
    with pytest.raises(InputError, match=f"too large: the limit of .* is {limit >> 20:,} MiB"):
        read(path)


def test_a_stream_without_an_end_is_cut_off(tmp_path):
    (tmp_path / "endless").symlink_to("/dev/zero")
    with pytest.raises(InputError, match="the limit of a list is 1 MiB"):
        read_bytes(tmp_path / "endless", limit=2**20, noun="a list")


@pytest.mark.parametrize("command", ["validate", "users fit", "edgedroid convert"])
def test_a_path_that_the_system_refuses_is_named(command):
    with pytest.raises(InputError, match="name too long"):
        invoke(*command.split(), "a" * 300)


SCRAPS = st.sampled_from(
    [
        *(
            scrap.encode()
            for scrap in (*"\"',;.:#=[]{}-\n\r\t\0\ufeff²", "", "nan", "e999", "9" * 5000, "\\u")
        ),
        b"\xe9",
    ]
)


@each_reader
@given(edits=st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 3), SCRAPS), min_size=1, max_size=3))
def test_no_slip_gives_a_traceback(read, correct, limit, tmp_path_factory, edits):
    content, path = correct.encode(), file_in(tmp_path_factory.getbasetemp())
    for place, length, scrap in edits:
        start = place % len(content)
        content = content[:start] + scrap + content[start + length :]
    path.write_bytes(content)
    try:
        assert read(path)
    except InputError as error:
        assert path.name in str(error)
