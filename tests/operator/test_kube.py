"""What the API server answers to an action that was carried out before."""

import json
from unittest.mock import AsyncMock

import pytest

from cloudletbench_operator.kube import ApiError, Key, Kube

POD = {"kind": "Pod", "metadata": {"namespace": "lab", "name": "a"}}


def answering(status):
    client = AsyncMock()
    client.param_serialize.return_value = ()
    client.call_api.return_value.status = status
    client.call_api.return_value.read.return_value = json.dumps({"message": "no"}).encode()
    return Kube(client)


async def test_what_exists_already_or_has_gone_already_is_success():
    assert await answering(409).create(POD) == []
    for status in (404, 409):
        await answering(status).delete(Key.of(POD), uid="1")
        assert await answering(status).replace_status(POD, {}) is None
    with pytest.raises(ApiError, match="no"):
        await answering(403).create(POD)
