from cloudletbench.manifests import load_manifests
from tests.support import REPOSITORY


def test_a_name_that_parsing_filled_in_is_not_spelt_as_null():
    manifests = load_manifests([REPOSITORY / "examples/pacs.yaml"])
    [source] = manifests.as_spelt(manifests.resources[0])["spec"]["domains"]["sources"]
    assert set(source) == {"dataset", "domains", "path"}
