"""The store with a real S3 server as its durable copy."""

import asyncio
import functools
import hashlib
import logging
import os
import shutil
import ssl
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from botocore.loaders import create_loader

from cloudletbench.results import layout
from cloudletbench.results.samples import Reading
from cloudletbench.store.protocol import (
    ExperimentKey,
    StoreRefusal,
    StoreUnavailable,
    link_trace_route,
    restore_route,
)
from cloudletbench.traces.trace import Trace
from cloudletbench_operator.store import bucket, mirror, service, volume
from cloudletbench_operator.store.bucket import BucketSettings
from cloudletbench_operator.store.mirror import MirroredVolume
from cloudletbench_operator.store.sources import Sampler, Source
from cloudletbench_operator.store.volume import Volume, visible_files
from cloudletbench_operator.store.worker import AnalysisWorker
from tests.store.bucket_store import BucketStore, contents
from tests.store.harness import (
    DONE,
    FIRST,
    KEY,
    QUICK_ANALYSIS,
    TRACE,
    InThread,
    eventually,
    make_assignment,
    make_setup,
    manifest_of,
)
from tests.store.s3_server import BUCKET, KEYS, READ_ONLY_KEYS, Relay, s3_server
from tests.transports.rig import make_certificate

HOME = f"site/a/namespaces/lab/experiments/{KEY.uid}"


def write_secret(folder, keys):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for key, value in keys.items():
        (folder / key).write_text(f"{value}\n")
    return folder


@pytest.fixture(scope="module")
def server():
    """Whatever a client does, it finds no account of this machine, and asks no metadata service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for module in (bucket, service, volume):
            patch.setattr(module, "RETRY_SECONDS", 0.05)
        patch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
        # Each new session would parse the description of S3 again.
        patch.setattr("botocore.session.create_loader", functools.cache(create_loader))
        with s3_server() as running:
            yield running


@pytest.fixture
async def network(server):
    relay = Relay(server.port)
    await relay.listen()
    yield relay
    relay.close()


@pytest.fixture
async def store(server, network, tmp_path):
    server.delete(*server.keys())
    secret = write_secret(tmp_path / "secret", KEYS)
    settings = BucketSettings(BUCKET, prefix="/site/a", endpoint=network.url, secret=secret)
    async with BucketStore(tmp_path, server, settings) as running:
        await running.opened()
        yield running


async def test_a_run_carries_on_though_the_disk_is_lost_again_and_again(store):
    link, assignment = b"1\n2\n", make_assignment()
    digest = f"sha256:{hashlib.sha256(link).hexdigest()}"
    setup = make_setup(population={"link": {"uplink": {"trace": {"digest": digest}}}})
    await InThread(store.connect()).request("PUT", link_trace_route("lab", digest), link)
    await store.restart(empty=True)
    await store.begin(setup)
    await store.operator.assign(KEY, assignment)
    await store.restart(empty=True)
    start = await store.operator.start(KEY, FIRST, delay=2)
    await store.shard().put(FIRST.frames(0, 0), b"rows")
    await store.shard().put("models/source", b"weights")
    await store.restart(empty=True)
    assert await store.operator.start(KEY, FIRST, delay=2) == start
    with pytest.raises(StoreRefusal, match="other content"):
        await store.shard().put(FIRST.frames(0, 0), b"others")

    await store.operator.commit(KEY, manifest_of(assignment))
    verdicts = (await store.state_where(lambda state: state.verdicts)).verdicts
    await store.restart(empty=True, worker=AnalysisWorker(["false"]))
    assert (await store.operator.state(KEY)).verdicts == verdicts
    await store.restart()
    headline = (await store.finish()).headline
    await store.restart(empty=True, worker=AnalysisWorker(["false"]))
    assert (await store.operator.state(KEY)).headline == headline
    files = await store.downloaded()
    assert [files[path] for path in (FIRST.frames(0, 0), "models/source", layout.link_trace(digest))] == [
        *(b"rows", b"weights", link)
    ]


async def test_ended_results_are_listed_from_an_empty_disk_and_fetched_when_asked_for(store):
    writes_a_summary = f"exec(open({QUICK_ANALYSIS[-1]!r}).read()); (folder / 'summary.json').write_text('1')"
    await store.restart(worker=AnalysisWorker([*QUICK_ANALYSIS[:2], "-c", writes_a_summary]))
    files, listed = await store.filled(), await store.listed()
    objects = await store.objects()
    assert {path: objects[f"{HOME}/results/{path}"] for path in files} == files
    assert "summary.json" in files and all(key.startswith("site/a/") for key in objects)

    await store.restart(empty=True)
    assert (await store.listed(), store.results().exists()) == (listed, False)
    assert await store.listed("other") == []
    with pytest.raises(StoreRefusal, match="has no results"):
        await store.shard("other", key=ExperimentKey("other", KEY.uid)).get(layout.PROVENANCE)
    assert await store.downloaded() == files

    await store.restart(empty=True)
    await InThread(store.connect()).request("DELETE", KEY.route)
    assert (await store.listed(), list(await store.objects())) == (
        [],
        ["site/a/namespaces/lab/namespace.json", "site/a/write-check"],
    )


async def test_a_trace_in_several_parts_is_streamed_from_the_bucket_and_then_kept(store, network):
    large = Trace([[b"\xff\xd8\xff" + bytes([n]) * (3 << 20) for n in range(3)]], fps=10)
    pushed = await store.push(large)
    await store.restart(empty=True)
    assert await store.operator.trace_info("lab", large.digest) == large.info()
    with pytest.raises(StoreRefusal, match="has no trace"):
        await store.fetched(large, "other")
    assert await store.fetched(large) == pushed
    await eventually(
        lambda: asyncio.to_thread((store.data / "namespaces/lab/traces" / large.digest[7:]).exists)
    )
    network.cut()
    assert await store.fetched(large) == pushed


async def test_what_a_volume_holds_moves_to_the_bucket(store):
    settings, store.settings = store.settings, None
    await store.restart()
    files, pushed, running = await store.filled(), await store.push(), ExperimentKey("lab", "running")
    await store.begin(make_setup("next"), running)
    await store.shard(key=running).put(FIRST.frames(0, 0), b"more rows")
    listed = await store.listed()

    store.settings = settings
    await store.restart()
    assert contents(store.results()) == files
    await store.restart(empty=True)
    assert (await store.listed(), await store.downloaded(), await store.fetched()) == (listed, files, pushed)
    assert await store.shard(key=running).get(FIRST.frames(0, 0)) == b"more rows"


async def test_an_old_disk_does_not_undo_what_the_bucket_has(store):
    await store.begin()
    for name in ("old", "also-old"):
        shutil.copytree(store.data, store.folder / name)
    await store.restart(worker=AnalysisWorker(["sh", "-c", "exec sleep 600"]))
    await store.shard().put(FIRST.frames(0, 0), b"rows")
    await store.operator.finish(KEY, DONE)
    store.data = store.folder / "old"
    await store.restart()
    assert (await store.operator.state(KEY)).ending == DONE
    assert await store.shard().get(FIRST.frames(0, 0)) == b"rows"

    await store.archived()
    files, store.data, store.cache_bytes = contents(store.results()), store.folder / "also-old", 0
    await store.restart()
    assert await store.downloaded() == files


async def test_nothing_is_acknowledged_in_an_outage_and_all_goes_on_after_it(store, network):
    await store.begin()
    network.cut()
    with pytest.raises(StoreUnavailable, match=f"the bucket {BUCKET} at .* cannot be reached"):
        await InThread(store.connect(retry_for=0)).request("PUT", f"{KEY.route}/files/models/a", b"weights")
    assert await store.shard().get("models/a") is None
    await store.fault("cannot be reached")
    writing = store.shard().put(FIRST.frames(0, 0), b"rows")
    await asyncio.sleep(0.2)
    assert not writing.done()
    network.mend()
    await writing
    assert (await store.objects())[f"{HOME}/results/{FIRST.frames(0, 0)}"] == b"rows"


async def test_a_verdict_waits_for_the_bucket_and_uses_up_no_tries(store, network, tmp_path):
    gate = tmp_path / "gate"
    waits = f'touch {gate}.reached; until [ -e {gate} ]; do sleep 0.02; done; exec "$@"'
    await store.restart(worker=AnalysisWorker(["sh", "-c", waits, "sh", *QUICK_ANALYSIS]))
    await store.begin()
    await store.operator.commit(KEY, manifest_of(make_assignment()))
    await eventually(lambda: asyncio.to_thread(gate.with_suffix(".reached").exists))
    network.cut()
    gate.touch()
    await store.fault("cannot be reached")
    await asyncio.sleep(10 * volume.RETRY_SECONDS)
    network.mend()

    async def judged():
        with suppress(StoreUnavailable):
            return (await store.operator.state(KEY)).verdicts

    await eventually(judged)
    assert f"{HOME}/results/{FIRST.verdict}" in await store.objects()


async def test_readings_of_resource_use_outlast_an_outage():
    saved, outage = [], [StoreUnavailable("away")]

    def save(content):
        if outage:
            raise outage.pop()
        saved.append(content)

    async def read():
        return [Reading(0.0, "default-0", "cpuSeconds", 1.0)]

    sampler = Sampler(iter([[Source("backend", 60, read)], []]).__next__, save)
    with pytest.raises(StoreUnavailable):
        await sampler.stop()
    await sampler.stop()
    assert len(saved) == 1


async def test_wrong_settings_are_named_without_a_key_and_mended_without_a_restart(store, caplog):
    caplog.set_level(logging.INFO)
    secret, told = store.settings.secret, []
    write_secret(secret, {})
    await store.restart(wait=False)
    for keys, words in (
        ({}, "needs AWS_ACCESS_KEY_ID in its Secret"),
        ({**KEYS, "AWS_SECRET_ACCESS_KEY": "two\nlines"}, "needs AWS_SECRET_ACCESS_KEY in its Secret"),
        ({**KEYS, "AWS_ACCESS_KEY_ID": "an-unknown-key"}, "does not know the access key"),
        ({**KEYS, "AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "refuses the secret key"),
        (READ_ONLY_KEYS, "denies access"),
    ):
        write_secret(secret, keys)
        told.append(await store.fault(words))
        assert words in caplog.text
        assert not [key for key in keys.values() if key in caplog.text or key in told[-1]]
    write_secret(secret, KEYS)
    assert await store.listed() == []

    store.settings = replace(store.settings, name="no-such-bucket")
    await store.restart(wait=False)
    await store.fault(f"the bucket no-such-bucket at {store.settings.endpoint} does not exist")


async def test_a_private_authority_is_trusted_once_the_secret_has_it(store, server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    tls, secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Relay(server.port)
    tls.load_cert_chain(certificate, key)
    await secure.listen(tls=tls)
    with closing(secure):
        store.settings = replace(store.settings, endpoint=secure.url)
        await store.restart(wait=False)
        await store.fault("failed the TLS handshake")
        shutil.copy(certificate, store.settings.secret / "ca.crt")
        await store.opened()


async def test_a_metadata_service_is_asked_only_for_ambient_credentials(store, monkeypatch):
    asked = []

    async def metadata(request):
        asked.append(request.path)
        access, secret = KEYS.values()
        keys = {"AccessKeyId": access, "SecretAccessKey": secret, "Token": ""}
        if request.path.endswith("/role"):
            return web.json_response({**keys, "Expiration": "2999-01-01T00:00:00Z"})
        return web.Response(text="role")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", metadata)
    async with TestServer(app) as stand_in:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", str(stand_in.make_url("/")))
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
        await store.restart()
        store.settings = replace(store.settings, secret=None)
        await store.restart(wait=False)
        await store.fault("needs AWS_ACCESS_KEY_ID")
        assert asked == []
        store.settings = replace(store.settings, ambient_credentials=True)
        await store.restart()
        assert asked


async def test_the_disk_drops_what_the_bucket_has_when_it_needs_room(store, monkeypatch):
    monkeypatch.setattr(mirror, "IN_USE_SECONDS", 0)
    monkeypatch.setattr(mirror, "HEADROOM_BYTES", 0)
    files, pushed = await store.filled(), await store.push()
    store.server.delete(f"{HOME}/results/{FIRST.frames(0, 0)}")  # The disk's copy is now the last.

    def has_room(volume, size):
        return sum(map(len, contents(store.data / "namespaces").values())) + size < 5 << 20

    monkeypatch.setattr(Volume, "has_room", has_room)
    await store.push(Trace([[b"\xff\xd8\xff" + bytes(4 << 20)]], fps=10))
    assert not store.results().exists()
    assert (await store.downloaded(), await store.fetched()) == (files, pushed)

    store.cache_bytes = 0
    await store.restart()
    assert {file.suffix for file in visible_files(store.data)} == {".json"} and not store.results().exists()


async def test_what_the_bucket_has_lost_is_not_passed_off_as_whole(store):
    await store.filled()
    pushed = await store.push()
    store.server.delete(
        f"{HOME}/results/{FIRST.frames(0, 0)}", f"site/a/namespaces/lab/traces/{TRACE.digest[7:]}"
    )
    await store.restart(empty=True)
    with pytest.raises(StoreRefusal, match="the bucket has lost files"):
        await store.downloaded()
    await InThread(store.connect()).request("DELETE", KEY.route)
    with pytest.raises(StoreRefusal, match="has no trace"):
        await store.fetched()
    await store.push()
    assert await store.fetched() == pushed


def test_a_key_in_the_bucket_cannot_lead_out_of_its_folder(tmp_path):
    """SeaweedFS takes no such key, but Amazon does."""

    class Listing:
        def sizes(self, start):
            names = ("/../../../../../outside", "/results//x", "/results/", "-neighbour/x", "/results/fine")
            return {start + name: 1 for name in names}

        def get(self, key):
            return 1, iter([b"x"])

    volume = MirroredVolume(tmp_path / "data", Listing())
    volume.restore(volume.experiment(KEY))
    assert list(contents(tmp_path)) == [f"data/namespaces/lab/experiments/{KEY.uid}/results/fine"]


@pytest.mark.parametrize("began_on_a_volume", [False, True])
async def test_the_bucket_knows_whose_the_results_are(store, began_on_a_volume):
    settings = store.settings
    store.settings = None if began_on_a_volume else settings
    await store.restart()
    await store.filled()
    store.settings = settings
    await store.restart()
    store.kubernetes.namespaces["lab"] = "second"
    await store.restart(empty=True)
    assert await store.listed() == []
    await InThread(store.connect("system", "operator")).request("PUT", restore_route("lab", "lab"))
    await store.restart(empty=True)
    assert [each.uid for each in await store.listed()] == [KEY.uid]
