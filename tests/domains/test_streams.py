"""What a domain streams online, and what its file records of that and of its corruption."""

import hashlib
import itertools
import json

import pytest

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.domains import BODY_START, open_domains
from cloudletbench_vision.data import ingesting, load_scenario, materialise
from cloudletbench_vision.data.inspection import describe
from cloudletbench_vision.scenario import Stream
from tests.domains.sets import class_folders, labels, numbers, scenario, written
from tests.support import REPOSITORY

BLUR = {"name": "gaussianBlur", "severity": 2}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    return class_folders(folder / "source", "abc"), class_folders(folder / "target", "abc", first=100)


@pytest.fixture
def ingest(tmp_path):
    return lambda domains: materialise(TraceSetSpec.parse({"domains": domains}), cache=tmp_path)[0]


def inspected(path):
    trace = open_domains(path)
    return " ".join(describe(trace.header, trace.info(), "").as_text().split())


def as_version_0_1_wrote(path):
    content = path.read_bytes()
    start = len(content) - 4 - int.from_bytes(content[-4:])
    header = json.loads(content[start:-4])
    del header["info"]["streamOrders"]
    for domain in header["domains"]:
        del domain["stream"], domain["corruptionDefinition"]
        domain["adapt"].pop("labels", None)
    text = json.dumps(header).encode()
    body = content[BODY_START:start] + text + len(text).to_bytes(4)
    path.write_bytes(content[: BODY_START - 32] + hashlib.sha256(body).digest() + body)
    return path


def test_a_target_without_splits_streams_all_its_images_with_their_labels(sets, ingest):
    path = ingest(written(*sets))
    (domain,) = load_scenario(path).domains
    assert sorted(zip(numbers(domain.stream), labels(domain.stream), strict=True)) == [
        (100 + number, number // 10) for number in range(30)
    ]
    assert "15 images to adapt on, 15 to score online, a stream of 30 " in inspected(path)


def test_a_target_with_a_test_split_streams_that_split(sets, tmp_path):
    class_folders(tmp_path / "train", "abc", each=2, first=100)
    class_folders(tmp_path / "test", "abc", each=3, first=200)
    assert sorted(numbers(scenario(sets[0], tmp_path).domains[0].stream)) == list(range(200, 209))
    alone = scenario(sets[0], {"path": str(tmp_path), "split": "test"})
    assert sorted(numbers(alone.domains[0].stream)) == list(range(200, 209))


def test_a_stream_has_every_image_but_those_of_the_source_model(sets):
    built = scenario(sets[0], sets[0])
    streamed = numbers(built.domains[0].stream)
    assert len(streamed) == 12
    assert sorted([*streamed, *numbers(built.train), *numbers(built.validation)]) == list(range(30))


@pytest.mark.parametrize(
    ("bounds", "length", "same_again"),
    [
        ({"testSamples": 6}, 6, True),
        ({"testSamples": 20}, 20, True),
        ({"testSamples": 99}, 30, True),
        ({"samples": 8}, 8, False),
        ({"samples": 8, "testSamples": 5}, 5, True),
    ],
)
def test_both_bounds_hold_for_a_stream(sets, bounds, length, same_again):
    first, second = (domain.stream for domain in scenario(*sets, count=2, **bounds).domains)
    assert len(first) == len(set(numbers(first))) == length
    assert set(labels(first)) == {0, 1, 2}
    assert (set(numbers(first)) == set(numbers(second))) == same_again


def test_each_seed_draws_its_own_order_of_the_kind_that_was_asked_for(sets, ingest, tmp_path):
    source = {"path": sets[0], "classes": ["a", "b"]}
    wider = class_folders(tmp_path / "wider", "abcd", each=6, first=100)
    targets = [{"path": wider, "stream": order} for order in ("shuffled", "byClass", "stored")]
    streams = [
        domain.stream for domain in load_scenario(ingest(written(source, targets, shift="openSet"))).domains
    ]
    mixed, by_class, stored = (
        [tuple(known[index] - 100 for index in stream.drawn(seed)) for seed in (1, 2, 3, 4, 1)]
        for stream, known in zip(streams, map(numbers, streams), strict=True)
    )

    def runs(order):
        return tuple(name for name, _ in itertools.groupby(number // 6 for number in order))

    assert all(sorted(order) == list(range(24)) for order in mixed + by_class)
    assert len(set(mixed)) == len(set(by_class)) == 4
    assert min(len(runs(order)) for order in mixed) > 8
    # The two unknown classes bear one label, and still come apart.
    assert all(sorted(runs(order)) == [0, 1, 2, 3] for order in by_class)
    assert len(set(map(runs, by_class))) > 1
    assert set(stored) == {tuple(range(24))}


@pytest.mark.parametrize(("side", "definition"), [(32, "CIFAR-10-C"), (96, "ImageNet-C")])
def test_the_file_says_whose_corruption_a_domain_has(sets, ingest, side, definition):
    size = {"imageSize": {"width": side, "height": side}, "samples": 3, "testSamples": 3, "sourceSamples": 3}
    path = ingest(written(sets[0], [sets[1], {"path": sets[1], "corruption": BLUR}], **size))
    clean, blurred = load_scenario(path).domains
    assert (clean.corruption, blurred.corruption.model_dump()) == (None, BLUR | {"definition": definition})
    assert open_domains(path).info().domains.corruption_definitions == [definition]
    assert f"gaussianBlur at severity 2, as in {definition})" in inspected(path)


def test_a_released_file_streams_its_test_images_as_it_did():
    path = REPOSITORY / "tests/formats/v1/traces/domains.trace"
    (domain,) = load_scenario(path).domains
    assert (domain.stream.whole, domain.stream.drawn(1)) == (False, list(range(12)))
    assert labels(domain.stream) == labels(domain.test)
    assert "Version 0.1 built this file, so the streams have only the test images" in inspected(path)


@pytest.mark.parametrize(
    ("in_place", "definition", "length"), [(0, "cloudletbench 0.1", 15), (1, "CIFAR-10-C", 30)]
)
def test_an_earlier_file_has_the_earlier_corruptions_unless_they_are_applied_as_it_is_read(
    sets, ingest, monkeypatch, in_place, definition, length
):
    monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 100 if in_place else 2**30)
    path = as_version_0_1_wrote(ingest(written(sets[0], {"path": sets[1], "corruption": BLUR})))
    (domain,) = load_scenario(path).domains
    assert (domain.corruption.definition, len(domain.stream)) == (definition, length)
    # Its frames for served users were made when it was built.
    assert open_domains(path).info().domains.corruption_definitions == ["cloudletbench 0.1"]
    assert "the corruptions are not ImageNet-C's" in inspected(path)


def test_what_other_code_left_in_the_cache_is_built_again(sets, ingest, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(ingesting, "data_code_digest", lambda: "of version 0.1")
        earlier.setattr("cloudletbench_vision.data.construction.stream_of", _only_test)
        assert len(load_scenario(ingest(written(*sets))).domains[0].stream) == 15
    assert len(load_scenario(ingest(written(*sets))).domains[0].stream) == 30


def _only_test(items, test, adapt, target):
    return Stream([test], range(len(test)))


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_keeps_how_its_streams_are_arranged(sets, ingest, monkeypatch, in_place):
    monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 0 if in_place else 2**30)
    targets = [{"path": sets[1], "stream": "dirichlet"}, {"path": sets[1], "name": "again"}]
    domains = written(sets[0], targets, transition="gradual", overlap="40%", concentration=0.001)
    built, trace = load_scenario(path := ingest(domains)), open_domains(path)
    first, second = (domain.stream for domain in built.domains)
    assert (built.transition, built.overlap) == ("gradual", 0.4)
    assert (first.concentration, second.concentration) == (0.001, None)
    # As stored, which is what users send, and as a repetition draws it.
    for order in (range(30), first.drawn(1), first.drawn(2)):
        assert len(list(itertools.groupby(map(first.label, order)))) == 3
    assert first.drawn(1) != first.drawn(2)
    text = describe(trace.header, trace.info(), "").as_text()
    assert "of 30, in runs of a class (Dirichlet 0.001), with gradual transitions over 40% of a" in text
    for other in ({"overlap": "50%"}, {"concentration": 1}):
        assert load_scenario(ingest(domains | other)).digest != built.digest


@pytest.mark.parametrize("concentration", [0.1, 1, 100])
def test_a_class_is_spread_over_the_slots_as_a_dirichlet_draw(concentration):
    classes, each = 10, 400
    groups = [index // each for index in range(classes * each)]
    stream = Stream([], range(len(groups)), "dirichlet", groups, concentration=concentration)
    squares = []
    for seed in range(20):
        order = stream.drawn(seed)
        assert sorted(order) == list(range(len(groups)))
        runs = itertools.groupby(groups[index] for index in order)
        squares.append(sum((len(list(run)) / each) ** 2 for _, run in runs) / classes)
    # The expected sum of a symmetric Dirichlet's squared shares. Two runs of a class seldom meet.
    assert sum(squares) / 20 == pytest.approx((concentration + 1) / (classes * concentration + 1), rel=0.1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"concentration": 0.1}, "concentration is for targets with stream: dirichlet"),
        ({"overlap": "10%"}, "overlap is for transition: gradual"),
        ({"transition": "gradual", "overlap": "0%"}, "no gradual transition"),
        ({"transition": "mixed", "order": "random"}, "leave order out"),
        ({"transition": "mixed"}, "needs two or more domains"),
    ],
)
def test_an_arrangement_that_would_do_nothing_is_refused(sets, ingest, fields, message):
    with pytest.raises((InputError, ValueError), match=message):
        ingest(written(*sets, **fields))
