import ssl
from types import SimpleNamespace

import pytest

from tests.local.lab import Lab
from tests.support import unavailable
from tests.traces.conftest import cli  # noqa: F401 (a fixture)
from tests.transports import rig


@pytest.fixture(scope="session")
def peers():
    if not rig.PEERS.is_dir():
        unavailable("the real Gabriel server and client are not installed; run `make install`")


@pytest.fixture(scope="module")
def gabriel_ports(peers):
    with rig.real_gabriel() as ports:
        yield ports


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """For localhost."""
    path, key = rig.make_certificate(tmp_path_factory.mktemp("tls"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, key)
    return SimpleNamespace(pem=path.read_text(), path=path, key=key, context=context)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
