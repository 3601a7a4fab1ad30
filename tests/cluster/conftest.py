import os
from contextlib import ExitStack

import pytest

from tests.cluster.support import SYSTEM_NAMESPACE, Kubectl, helm_install, own_namespace
from tests.support import unavailable

pytest.register_assert_rewrite("tests.cluster.conversations", "tests.cluster.sweeps")


@pytest.fixture(scope="session")
def cluster():
    """kubectl without a namespace. Only hack/cluster.sh sets the variable, so your own cluster is safe."""
    if not os.environ.get("CLOUDLETBENCH_TEST_CLUSTER"):
        unavailable("no throwaway cluster: use `make test-cluster`, or `hack/cluster.sh run pytest ...`")
    return Kubectl()


@pytest.fixture(scope="session")
def release(cluster):
    """The chart, under the restricted level. It is kubectl in its namespace."""
    Kubectl(SYSTEM_NAMESPACE).create_namespace()
    helm_install()
    return Kubectl(SYSTEM_NAMESPACE)


@pytest.fixture
def make_namespace(cluster, release):
    with ExitStack() as made:
        yield lambda level="restricted": made.enter_context(own_namespace(level))


@pytest.fixture
def namespace(make_namespace):
    """The name of a new namespace that enforces the restricted Pod Security level."""
    return make_namespace()


@pytest.fixture
def kubectl(namespace):
    return Kubectl(namespace)
