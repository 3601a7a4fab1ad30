import asyncio
import errno
import hashlib
from dataclasses import replace
from pathlib import Path

import pytest

from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results import layout
from cloudletbench.store.client import fetch_trace, upload_trace
from cloudletbench.store.protocol import StoreRefusal, link_trace_route, trace_route
from cloudletbench.traces.stored import open_trace, write_trace
from cloudletbench_operator.ingest import ingest
from tests.store.harness import (
    FIRST,
    KEY,
    TRACE,
    InThread,
    eventually,
    make_assignment,
    make_setup,
    manifest_of,
)
from tests.traces.talks import asks, wav, write_talks

LINK_TRACE = b"1\n2\n3\n"
LINK_DIGEST = f"sha256:{hashlib.sha256(LINK_TRACE).hexdigest()}"


@pytest.fixture
def trace_file(tmp_path):
    write_trace(TRACE, tmp_path / "frames.trace")
    return tmp_path / "frames.trace"


def upload(store, path, digest=TRACE.digest):
    return asyncio.to_thread(upload_trace, store.connect(), "lab", path, digest)


def stored_files(store):
    return [path for path in store.data.rglob("*") if path.is_file() and path.name != "namespace.json"]


async def test_a_trace_is_stored_once_for_its_namespace_alone(store, trace_file, tmp_path):
    assert await store.operator.trace_info("lab", TRACE.digest) is None
    assert await upload(store, trace_file) is True
    assert await upload(store, trace_file) is False
    assert await store.operator.trace_info("lab", TRACE.digest) == TRACE.info()
    assert await store.operator.trace_info("other", TRACE.digest) is None
    url = store.url + trace_route("lab", TRACE.digest)
    fetched = await asyncio.to_thread(fetch_trace, url, store.token_file(), tmp_path / "pod")
    assert open_trace(fetched).info() == TRACE.info()


async def test_the_same_frames_at_another_rate_do_not_replace_a_stored_trace(store, trace_file):
    await upload(store, trace_file)
    write_trace(replace(TRACE, fps=30), trace_file)
    await InThread(store.connect()).request("PUT", trace_route("lab", TRACE.digest), trace_file)
    assert (await store.operator.trace_info("lab", TRACE.digest)).fps == 10


@pytest.mark.parametrize(
    ("damage", "digest", "message"),
    [
        (lambda content: content, "sha256:" + "0" * 64, f"digest is {TRACE.digest}"),
        (lambda content: content[:-1] + b"x", TRACE.digest, "the upload: its frames do not match"),
        (lambda content: content[:-100], TRACE.digest, "the upload: the file is cut short"),
        (lambda content: b"", TRACE.digest, "the upload: the file is empty"),
    ],
)
async def test_an_upload_that_is_not_what_it_claims_leaves_nothing(
    store, trace_file, damage, digest, message
):
    trace_file.write_bytes(damage(trace_file.read_bytes()))
    with pytest.raises(StoreRefusal, match=message):
        await upload(store, trace_file, digest)
    assert stored_files(store) == []


async def test_an_upload_that_breaks_off_leaves_nothing(store, trace_file):
    async def files(count):
        return len(stored_files(store)) == count

    _, writer = await asyncio.open_connection("127.0.0.1", store.port)
    head = f"PUT {trace_route('lab', TRACE.digest)} HTTP/1.1\r\nHost: store\r\nContent-Length: 1000\r\n"
    writer.write(
        f"{head}X-Cloudletbench-Token: {store.token_file().read_text().strip()}\r\n\r\npart".encode()
    )
    await eventually(lambda: files(1))
    writer.close()
    await eventually(lambda: files(0))


async def test_a_trace_over_the_limit_is_refused(store, trace_file):
    await store.restart(max_trace_bytes=1 << 20)
    with pytest.raises(StoreRefusal, match="1 MiB at most"):
        await upload(store, trace_file)


async def test_a_nearly_full_volume_refuses_samples_but_lets_the_experiment_end(store, trace_file):
    await store.begin()
    await store.restart(reserve_bytes=1 << 60)
    for write in (upload(store, trace_file), store.shard().put(FIRST.frames(0, 0), b"rows")):
        with pytest.raises(StoreRefusal, match="volume is full") as raised:
            await write
        assert raised.value.reason == "StoreFull"
    await store.operator.commit(KEY, manifest_of(make_assignment(), "failed"))
    assert (await store.finish()).headline


async def test_a_write_that_runs_out_of_space_says_so_and_leaves_nothing(store, monkeypatch):
    await store.begin()
    shard, before = store.shard(), stored_files(store)

    def write_part(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_part)
    with pytest.raises(StoreRefusal, match="volume is full"):
        await shard.put(FIRST.frames(0, 0), b"rows")
    assert stored_files(store) == before


async def test_link_traces_become_part_of_the_results_that_play_them(store):
    setup = make_setup(population={"link": {"uplink": {"trace": {"digest": LINK_DIGEST}}}})
    await InThread(store.connect("other")).request("PUT", link_trace_route("other", LINK_DIGEST), LINK_TRACE)
    with pytest.raises(StoreRefusal) as raised:
        await store.begin(setup)
    assert raised.value.reason == "LinkTraceMissing"
    assert await store.operator.state(KEY) is None

    user = InThread(store.connect())
    with pytest.raises(StoreRefusal, match="digest is"):
        await user.request("PUT", link_trace_route("lab", LINK_DIGEST), b"4\n")
    await user.request("PUT", link_trace_route("lab", LINK_DIGEST), LINK_TRACE)
    await store.begin(setup)
    assert await store.shard().get(layout.link_trace(LINK_DIGEST)) == LINK_TRACE


async def test_conversations_on_a_claim_are_ingested_with_their_audio(store, tmp_path):
    write_talks(tmp_path / "claim/talks.jsonl", [asks({"type": "audio", "path": "a.wav"})])
    (tmp_path / "claim/a.wav").write_bytes(wav(0.1))
    spec = TraceSetSpec.parse({"conversations": {"claim": {"name": "data"}}})
    told = await asyncio.to_thread(
        ingest, spec, store.connect(), namespace="lab", claim_root=tmp_path / "claim"
    )
    assert await store.operator.trace_info("lab", told.info.digest) == told.info
    url = store.url + trace_route("lab", told.info.digest)
    fetched = await asyncio.to_thread(fetch_trace, url, store.token_file(), tmp_path / "pod")
    assert open_trace(fetched).conversations.items[0].turns[0].parts[0].data == wav(0.1)
