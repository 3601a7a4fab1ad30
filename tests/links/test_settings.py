import pytest
from pydantic import ValidationError

from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import PRESETS, TraceSource

DIGEST = "sha256:" + "0" * 64


def test_a_field_overrides_its_preset_and_a_direction_overrides_both():
    link = Link.parse({"preset": "weakWifi", "loss": "0%", "delay": "7ms", "uplink": {"delay": "9ms"}})
    assert (link.up.delay, link.up.loss, link.up.rate) == (0.009, 0, 5e6)
    assert (link.down.delay, link.down.loss, link.down.rate) == (0.007, 0, 10e6)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_being_stored(name):
    link = Link.parse({"preset": name})
    assert link.resolved() == {"preset": name}
    assert Link.model_validate_json(link.model_dump_json()).up == PRESETS[name]["uplink"]


def test_a_rate_and_a_trace_replace_each_other():
    link = Link.parse({"preset": "lte", "trace": {"digest": DIGEST}, "downlink": {"rate": "1Mbit"}})
    assert (link.up.own, link.down.own) == ((None, TraceSource(DIGEST, "uplink")), (1e6, None))
    assert link.traces() == {TraceSource(DIGEST, "uplink")}


def test_a_change_keeps_what_it_leaves_out_unless_it_names_a_preset():
    changes = [{"at": "1s", "delay": "3ms"}, {"at": "2s", "rate": "1Mbit"}, {"at": "3s", "preset": "lte"}]
    link = Link.parse({"loss": "2%", "bottleneck": {"rate": "9Mbit"}, "schedule": changes})
    assert [(at, c.delay, c.loss, c.rate, c.shared_rate) for at, c in link.timeline("uplink")] == [
        (0, 0, 0.02, None, 9e6),
        (1, 0.003, 0.02, None, 9e6),
        (2, 0.003, 0.02, 1e6, 9e6),
        (3, 0.035, 0, 12e6, 9e6),
    ]


def test_a_bottleneck_that_comes_later_still_keeps_users_together():
    assert not Link.parse({"preset": "lte"}).is_shared
    assert Link.parse({"schedule": [{"at": "1s", "bottleneck": {"uplink": {"rate": "1Mbit"}}}]}).is_shared


def test_describes_itself():
    assert Link.parse({"preset": "lte"}).describe() == "lte: 35ms ±5ms, 12Mbit each way"
    link = Link.parse({"delay": "2ms", "uplink": {"loss": "1%"}, "schedule": [{"at": "1s", "loss": "0%"}]})
    assert link.describe() == "up 2ms, 1% loss; down 2ms; 1 scheduled change"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"delay": 20}, "needs a unit"),
        ({"delay": "2m"}, "delay must be at most 30s"),
        ({"uplink": {"jitter": "3s"}}, "jitter must be at most 2s"),
        ({"rate": "10bit"}, "rate must be from"),
        ({"preset": "wifi"}, "goodWifi"),
        ({"rate": "1Mbit", "trace": {"path": "a"}}, "at most one of rate, trace"),
        ({"trace": {}}, "exactly one of path, digest"),
        ({"bottleneck": {"uplink": {}}}, "give a rate or a trace"),
        ({"burstLoss": {"start": "1%", "end": "0%"}}, "for ever"),
        ({"slots": {"minGap": "2ms", "maxGap": "1ms"}}, "minGap"),
        ({"schedule": [{"at": "2s"}, {"at": "1s"}]}, "1s follows 2s"),
    ],
)
def test_refuses(written, message):
    with pytest.raises(ValidationError, match=message):
        Link.parse(written)
