import asyncio
import io
import tarfile

import pytest
from rich.console import Console

from cloudletbench.errors import InputError, RunError
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench_cli.cluster.results import download, fetch_results, find_results, list_results
from cloudletbench_operator.store import routes
from tests.store.harness import FIRST, KEY, InThread, make_assignment, make_setup, manifest_of

LATER = ExperimentKey("lab", "00000000-bbbb")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
async def filled(store):
    await store.begin()
    for chunk, size in enumerate((0, 512, 513, (2 << 20) + 1)):
        await store.shard().put(FIRST.frames(0, chunk), bytes([chunk]) * size)
    await store.operator.commit(KEY, manifest_of(make_assignment()))
    await store.finish()
    return store


@pytest.mark.parametrize("exists", [False, True])
async def test_a_download_is_the_stored_folder(filled, tmp_path, exists):
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    stored = contents(filled.results())
    (filled.results() / ".cache").mkdir()
    (filled.results() / ".cache" / "digest").touch()
    await asyncio.to_thread(download, filled.connect(), KEY, out)
    assert contents(out) == stored
    assert sorted(path.name for path in out.iterdir()) == ["manifests.yaml", "provenance.json", "runs"]


async def test_a_folder_that_holds_anything_is_not_written_to(filled, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".notes").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        await asyncio.to_thread(download, filled.connect(), KEY, tmp_path / "out")
    assert len(contents(tmp_path / "out")) == 1


@pytest.mark.parametrize("blocks", [1, 3, 4])
async def test_an_archive_that_ends_early_is_not_taken_for_whole(filled, tmp_path, monkeypatch, blocks):
    whole = routes.tar_blocks
    monkeypatch.setattr(routes, "tar_blocks", lambda *where: iter(list(whole(*where))[:blocks]))
    with pytest.raises(StoreUnavailable, match="broke off"):
        await asyncio.to_thread(download, filled.connect(retry_for=0.05), KEY, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "kind"), [("../../outside", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
async def test_an_archive_cannot_leave_its_folder(filled, tmp_path, monkeypatch, name, kind):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, ".."
    monkeypatch.setattr(routes, "tar_blocks", lambda *_: iter([entry.tobuf(), bytes(1024)]))
    with pytest.raises(RunError, match="no file of a results folder"):
        await asyncio.to_thread(download, filled.connect(), KEY, tmp_path / "out")
    assert not (tmp_path / "outside").exists()


async def test_a_running_experiment_is_summarised_where_it_is_downloaded(store, tmp_path):
    await store.begin()
    console = Console(file=io.StringIO())
    summary = await asyncio.to_thread(fetch_results, store.connect(), KEY, tmp_path / "out", console)
    assert (summary.phase, summary.points) == ("Running", [])
    assert "still running" in console.file.getvalue()
    assert (tmp_path / "out" / "summary.json").exists()


async def test_results_are_found_by_name_and_uid_oldest_first(filled):
    await filled.begin(key=LATER, started_at="2026-02-01T00:00:00Z")
    await filled.begin(make_setup("theirs"), key=ExperimentKey("other", "cccc"))

    async def find(name, uid=None):
        return [e.uid for e in await asyncio.to_thread(find_results, filled.connect(), "lab", name, uid)]

    assert await find("study") == [KEY.uid, LATER.uid]
    assert await find("study", KEY.uid) == [KEY.uid]
    with pytest.raises(InputError, match=f"only {KEY.uid}, {LATER.uid}"):
        await find("study", "dddd")
    with pytest.raises(InputError, match=r"the newest are study$"):
        await find("theirs")


async def test_only_ended_results_can_be_deleted(filled):
    await filled.begin(key=LATER)
    user = InThread(filled.connect())
    with pytest.raises(StoreRefusal, match="still running"):
        await user.request("DELETE", LATER.route)
    await user.request("DELETE", KEY.route)
    assert await filled.operator.state(KEY) is None
    assert [path.name for path in contents(filled.data) if LATER.uid not in path.parts] == ["namespace.json"]


async def test_damaged_results_hide_no_others_and_can_be_deleted(filled):
    await filled.begin(key=LATER)
    (filled.results() / "provenance.json").write_text("{")
    await filled.restart()
    listed = await asyncio.to_thread(list_results, filled.connect(), "lab")
    assert [(e.uid, e.reason) for e in listed] == [(KEY.uid, "Damaged"), (LATER.uid, None)]
    await InThread(filled.connect()).request("DELETE", KEY.route)
    assert not filled.results().exists()
