"""Domains that pass into each other, or come all at once."""

import dataclasses

import numpy as np
import pytest

from cloudletbench.errors import InputError
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.evaluation.interleaving import turns_of
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Stream
from tests.methods import toy

ARRANGEMENTS = [{}, {"transition": "mixed"}, {"transition": "gradual", "overlap": 1.0}]


def arranged(*domains, **arrangement):
    return dataclasses.replace(toy.scenario(*domains), **arrangement)


def origins(lengths, seed=1, **arrangement):
    domain = toy.domain(0, count=1)
    domains = [dataclasses.replace(domain, stream=Stream([], range(length))) for length in lengths]
    turns = turns_of(arranged(*domains, **arrangement), seed)
    assert list(map(len, turns)) == list(lengths)
    return [turn.origin(place) for turn in turns for place in range(len(turn))]


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_every_image_comes_once_in_its_domains_own_order(arrangement):
    found = origins((30, 2, 11), **arrangement)
    for domain, length in enumerate((30, 2, 11)):
        own = Stream([], range(length)).drawn(derive_seed(1, "domain", domain))
        assert [index for each, index in found if each == domain] == own
    assert found == origins((30, 2, 11), **arrangement) != origins((30, 2, 11), 2, **arrangement)


@pytest.mark.parametrize(
    ("arrangement", "expected"),
    [
        ({}, [0, 0, 0, 0, 1, 1, 1, 1]),
        ({"transition": "mixed"}, [0.5] * 8),
        ({"transition": "gradual", "overlap": 1.0}, [0, 0, 0.125, 0.375, 0.625, 0.875, 1, 1]),
        ({"transition": "gradual", "overlap": 0.5}, [0, 0, 0, 0.25, 0.75, 1, 1, 1]),
    ],
)
def test_the_second_domains_share_of_each_eighth_of_the_stream(arrangement, expected):
    shares = np.array(origins((8000, 8000), **arrangement))[:, 0].reshape(8, -1).mean(1)
    assert shares == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("arrangement", ARRANGEMENTS[1:])
def test_scores_stay_with_an_images_domain_and_costs_with_the_turn(evaluate, own_code, arrangement):
    own_code("class Idle(Method):\n follows_statistics = False\n def update(self, batch): pass")
    domains = [toy.domain(index, "plain", count=count) for index, count in enumerate((16, 24, 8))]
    for part in domains[1].stream.parts:
        part.labels[:] = [(label + 1) % toy.CLASSES for label in part.labels]
    told = []
    witness = type("Witness", (Observer,), {"domain": lambda _, result: told.append(result)})()
    results = evaluate(
        arranged(*domains, **arrangement), toy.vision("mine:Idle", protocol="online"), 1, witness
    )
    assert told == results
    assert [result.metrics["accuracy"].after for result in results] == [1, 0, 1]
    assert [(r.test_samples, r.adaptation.updates) for r in results] == [(32, 2), (48, 3), (16, 1)]
    assert {result.stream.transition for result in results} == {arrangement["transition"]}


def test_mixed_domains_share_their_batches_statistics_and_none_is_earlier(evaluate):
    def run(**arrangement):
        scenario = arranged(toy.domain(0, "plain"), toy.domain(1), **arrangement)
        return evaluate(scenario, toy.vision("bnStatistics", protocol="online"), 1)[1]

    apart, mixed = run().metrics["accuracy"], (result := run(transition="mixed")).metrics["accuracy"]
    assert mixed.after < 0.6 < 0.9 < apart.after
    assert mixed.before == mixed.source == apart.source
    assert "none is earlier" in result.unavailable["metrics.accuracy.forgettingEarlier"]


@pytest.mark.parametrize(
    ("order", "transition", "fields", "message"),
    [
        ("byClass", None, {}, "stream: byClass of dim would do nothing; set protocol: online"),
        ("shuffled", "mixed", {}, "transition: mixed would do nothing"),
        ("shuffled", "gradual", {"protocol": "online", "state": "reset"}, "so it cannot reset"),
    ],
)
def test_a_stream_that_the_protocol_would_ignore_is_refused(evaluate, order, transition, fields, message):
    domain = toy.domain(0)
    domain = dataclasses.replace(domain, stream=dataclasses.replace(domain.stream, order=order))
    with pytest.raises(InputError, match=message):
        evaluate(arranged(domain, transition=transition), toy.vision("tent", **fields), 1)
