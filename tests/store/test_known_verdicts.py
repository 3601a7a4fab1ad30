import json

import pytest

from cloudletbench.store.protocol import StoreRefusal
from tests.store.harness import KEY, InThread, make_assignment, make_setup, manifest_of


async def test_verdicts_that_the_operator_knows_are_not_sent_again(store):
    setup, verdicts = make_setup(repetitions=3), []
    await store.begin(setup)
    for count in (1, 2, 3):
        await store.operator.commit(KEY, manifest_of(make_assignment(setup, verdicts=verdicts)))
        verdicts = (await store.state_where(lambda state, count=count: len(state.verdicts) == count)).verdicts
    connection = InThread(store.connect())
    sent = json.loads(await connection.request("GET", f"{KEY.route}/state?knownVerdicts=2"))
    assert [verdict["run"] for verdict in sent["verdicts"]] == [3]
    # With more than the store has, as after its volume was restored from a backup, the store is right.
    for known in ([], verdicts[:2], verdicts, verdicts * 2):
        assert (await store.operator.state(KEY, known)).verdicts == verdicts
    with pytest.raises(StoreRefusal, match="whole number"):
        await connection.request("GET", f"{KEY.route}/state?knownVerdicts=-1")
