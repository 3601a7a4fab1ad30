import pytest

from cloudletbench.store.client import StoredModels
from cloudletbench.store.protocol import StoreRefusal
from tests.store.harness import InThread


@pytest.mark.parametrize("size", [3, 8, 11])
async def test_pods_get_the_first_model_that_was_stored_whatever_its_size(store, size):
    await store.begin()
    models = InThread(StoredModels(store.shard()._blocking, part_bytes=4))
    assert await models.get("a.safetensors") is None

    await models.put("a.safetensors", bytes(range(size)))
    await models.put("a.safetensors", b"x" * size)

    assert await models.get("a.safetensors") == bytes(range(size))


async def test_events_are_taken_only_while_the_experiment_runs(store):
    await store.begin()
    pod = store.shard()
    await pod.put("tensorboard/0001-tent/events.out.tfevents.00000", b"events")
    with pytest.raises(StoreRefusal, match="not a file that callers write"):
        await pod.put("tensorboard/0001-tent/notes.txt", b"")

    await store.finish()

    with pytest.raises(StoreRefusal, match="has ended"):
        await pod.put("tensorboard/0001-tent/events.out.tfevents.00001", b"late")
    assert (store.results() / "tensorboard/0001-tent/events.out.tfevents.00000").read_bytes() == b"events"
