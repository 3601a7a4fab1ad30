"""Where an Experiment's `accuracy` is refused."""

import pytest

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests

DOMAINS = {
    "domains": {
        "task": "classification",
        "shift": "closeSet",
        "sources": [{"name": "a", "path": "."}],
        "targets": [{"name": "b", "path": "."}],
    }
}
OWN = {"command": ["x"], "protocol": {"http": {}}}


@pytest.mark.parametrize(
    ("trace", "backend", "field", "message"),
    [
        (DOMAINS, OWN, "checked.right", None),
        (DOMAINS, {"app": "vision"}, "score", None),
        (DOMAINS, {"app": "vision"}, "right", "its replies have no right"),
        (DOMAINS, OWN, "boxes[*].score", "one value"),
        (None, OWN, "score", "TraceSet lab has none"),
        (None, {"app": "lego"}, "score", "app: lego have no score"),
    ],
)
def test_a_reported_score_must_reach_a_point(trace, backend, field, message, lab):
    lab.write(trace=trace, backend=backend, accuracy={"reported": {"field": field}})

    def setup():
        return load_manifests([lab.folder / "lab.yaml"]).setup(where="local")

    if message is None:
        assert setup().spec.accuracy.reported.field == field
    else:
        with pytest.raises(InputError, match=message):
            setup()
