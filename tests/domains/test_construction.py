import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.errors import InputError
from cloudletbench.resources.domains import Domains
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.data.samples import Sample
from cloudletbench_vision.data.selection import Roles, offered_by_source
from cloudletbench_vision.scenario import VOID
from tests.domains.sets import class_folders, flat, labels, named, numbers, scenario, write

NOISE = {"name": "gaussianNoise"}


@pytest.fixture
def abc(tmp_path):
    return class_folders(tmp_path / "abc", "abc")


@pytest.fixture
def bcd(tmp_path):
    return class_folders(tmp_path / "bcd", "bcd", first=100)


def letters(images):
    """Each label with the class that its image really has."""
    return {(chr(images.image(i)[0, 0, 0]), images.label(i)) for i in range(len(images))}


@pytest.mark.parametrize(
    ("shift", "source", "target"),
    [
        ("closeSet", {"b": 0, "c": 1}, {"b": 0, "c": 1}),
        ("partial", {"a": 0, "b": 1, "c": 2}, {"b": 1, "c": 2}),
        ("openSet", {"b": 0, "c": 1}, {"b": 0, "c": 1, "d": 2}),
        ("universal", {"a": 0, "b": 1, "c": 2}, {"b": 1, "c": 2, "d": 3}),
    ],
)
def test_images_get_the_labels_of_their_shift(abc, bcd, shift, source, target):
    built = scenario(abc, bcd, shift=shift)
    adapt = built.domains[0].adapt
    assert built.classes == list(source)
    assert letters(built.train) == letters(built.validation) == set(source.items())
    assert letters(built.domains[0].test) == set(target.items())
    assert {chr(adapt.image(i)[0, 0, 0]) for i in range(len(adapt))} == set(target)
    assert not hasattr(adapt, "label")


def test_sources_are_merged_before_they_meet_a_target(tmp_path, abc):
    sources = [class_folders(tmp_path / name, name, first=100 * i) for i, name in enumerate(("ab", "bc"), 1)]
    built = scenario(sources, abc)
    assert (built.classes, len(built.train) + len(built.validation)) == (["a", "b", "c"], 40)


def test_labels_match_whatever_their_case_and_spacing_and_through_aliases(tmp_path):
    source = class_folders(tmp_path / "s", ["Fire Truck", "automobile", "07"])
    target = class_folders(tmp_path / "t", ["fire_truck", "CAR", "7"], first=100)
    assert scenario(source, target).classes == ["07", "Fire Truck"]
    built = scenario({"path": source, "aliases": {"Automobile": "car"}}, target)
    assert built.classes == ["07", "car", "Fire Truck"]
    assert letters(built.domains[0].test) == {("7", 0), ("c", 1), ("f", 2)}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"classes": ["a", "bb"]}, "s0: classes: .* bb; did you mean b"),
        ({"aliases": {"zebra": "b"}}, "aliases: .* zebra.* a, b, c"),
        ({"classNames": ["x"]}, "classNames is for a set that numbers its classes"),
        ({"domains": ["art"]}, "no domain art; it is not divided into domains"),
        ({"split": "test"}, "there is no split test"),
        ({"include": ["*.jpg"]}, r"nothing matches \*.jpg; its names look like a/0.png"),
        (
            {"format": "coco"},
            "reads idx, npy, cifar, stl10, svhn, metadata, parquet, imageList, imageFolder, not .* coco",
        ),
        ({"path": "nowhere"}, "nowhere: there is no such file or folder"),
    ],
)
def test_a_mistake_in_a_data_set_is_named(abc, bcd, fields, message):
    with pytest.raises(InputError, match=message):
        scenario({"path": abc, **fields}, bcd)


def test_letters_that_differ_in_case_are_not_merged_unasked(tmp_path):
    numbered = {"path": class_folders(tmp_path / "s", "01"), "classNames": ["A", "a"]}
    with pytest.raises(InputError, match="A and a would be merged"):
        scenario(numbered, numbered)
    told_apart = {**numbered, "aliases": {"a": "small a"}}
    assert scenario(told_apart, told_apart).classes == ["A", "small a"]


sample_sets = st.lists(
    st.tuples(st.integers(0, 40), st.sampled_from([None, "train", "validation", "test"])),
    min_size=1,
    max_size=40,
).map(lambda rows: [Sample(str(n), n, "ab"[n % 2], split) for n, split in rows])


@given(st.lists(sample_sets, min_size=1, max_size=2), st.lists(sample_sets, min_size=1, max_size=3))
def test_no_image_has_two_roles_however_the_sets_overlap(sources, targets):
    roles = Roles(sources, targets, identity=lambda sample: sample.picture, seed=1)
    offered = list(map(offered_by_source, sources))
    used = [
        {sample.picture for samples in sets for sample in roles.having(role, samples)}
        for role, sets in {"train": offered, "validation": offered, "adapt": targets, "test": targets}.items()
    ]
    assert sum(map(len, used)) == len(set().union(*used))


@pytest.mark.parametrize("reached_by", ["the same path", "a copy", "a link"])
def test_a_target_that_repeats_the_source_shares_no_image_with_it(tmp_path, abc, reached_by):
    other = tmp_path / "other"
    shutil.copytree(abc, other) if reached_by == "a copy" else other.symlink_to(abc)
    built = scenario(abc, [abc if reached_by == "the same path" else other, abc])
    first, second = built.domains
    parts = [numbers(images) for images in (built.train, built.validation, first.adapt, first.test)]
    assert [len(part) for part in parts] == [15, 3, 6, 6]
    assert sorted(number for part in parts for number in part) == list(range(30))
    assert (set(numbers(second.adapt)), set(numbers(second.test))) == (set(parts[2]), set(parts[3]))


def test_a_corrupted_copy_is_scored_on_the_sets_own_test_split(tmp_path):
    class_folders(tmp_path / "set" / "train", "ab")
    class_folders(tmp_path / "set" / "test", "ab", each=3, first=100)
    shutil.copy(tmp_path / "set/test/a/100.png", tmp_path / "set/train/a")
    # Pixelation leaves a flat image as it is.
    built = scenario(tmp_path / "set", {"path": str(tmp_path / "set"), "corruption": {"name": "pixelate"}})
    learnt = [
        n for images in (built.train, built.validation, built.domains[0].adapt) for n in numbers(images)
    ]
    assert sorted(learnt) == list(range(20))
    assert sorted(numbers(built.domains[0].test)) == list(range(100, 106))


def test_a_target_that_returns_is_scored_on_the_same_images_and_adapts_on_a_new_draw(abc, bcd):
    built = scenario(abc, bcd, count=2, samples=4, testSamples=2, sourceSamples=6, period="90s")
    first, second = built.domains
    assert (len(first.adapt), len(built.train), built.period) == (4, 6, 90)
    assert sorted(labels(first.test)) == [0, 1]
    assert set(numbers(first.test)) == set(numbers(second.test))
    assert set(numbers(first.adapt)) != set(numbers(second.adapt))
    with pytest.raises(InputError, match=r"samples .* 11, .* t0 .* 10"):
        scenario(abc, bcd, samples=11)


def test_a_shift_whose_test_images_could_not_show_it_is_refused(abc, bcd):
    with pytest.raises(InputError, match="test images of t0 show none of its"):
        scenario(abc, bcd, shift="openSet", testSamples=1)


def test_the_order_within_a_domain(abc, bcd):
    streams = [{"path": bcd, "stream": stream} for stream in ("shuffled", "byClass", "stored")]
    mixed, by_class, stored = (domain.test for domain in scenario(abc, streams).domains)
    assert labels(mixed) != sorted(labels(mixed)) == labels(by_class)
    assert numbers(by_class) != sorted(numbers(by_class)) == numbers(stored)


def test_a_gradual_corruption_is_a_domain_for_each_severity(abc, bcd):
    ramp = {"path": bcd, "corruption": {**NOISE, "onset": "gradual", "fades": True}}
    domains = scenario(abc, [ramp, {"path": bcd, "corruption": NOISE}]).domains
    assert [domain.name for domain in domains] == ["t0/1", "t0/2", "t0/3", "t0/2", "t0/1", "t1"]
    spread = [np.mean([d.test.image(i)[..., 0].std() for i in range(10)]) / 255 for d in domains]
    assert spread == pytest.approx([0.04, 0.06, 0.08, 0.06, 0.04, 0.08], rel=0.12)


def test_a_set_with_domains_is_merged_as_a_source_and_divided_as_a_target(tmp_path):
    for place, name in enumerate(("art", "photo", "sketch")):
        class_folders(tmp_path / "set" / name / "images", "ab", first=100 * place)
    whole = str(tmp_path / "set")
    built = scenario({"path": whole, "domains": ["Art", "photo"]}, {"path": whole, "domains": ["sketch"]})
    assert ({n // 100 for n in numbers(built.train)}, built.domains[0].name) == ({0, 1}, "t0")
    built = scenario({"path": whole, "domains": ["art"]}, whole)
    found = {domain.name: {n // 100 for n in numbers(domain.test)} for domain in built.domains}
    assert found == {"t0/art": {0}, "t0/photo": {1}, "t0/sketch": {2}}


def test_random_pairs_join_only_sets_whose_labels_overlap(tmp_path, abc, bcd):
    pairs = {"among": named("d", [abc, bcd, class_folders(tmp_path / "xyz", "xyz", first=200)])}
    specs = [Domains.parse({"task": "classification", "pairs": pairs, "seed": seed}) for seed in range(6)]
    built = list(map(build_scenario, specs))
    assert {(numbers(b.train)[0] // 100, b.domains[0].name) for b in built} == {(0, "d1"), (1, "d0")}


def test_the_sources_digest_follows_the_source_alone(tmp_path, abc, bcd):
    before = scenario(abc, bcd)
    moved = scenario(shutil.copytree(abc, tmp_path / "moved"), bcd)
    assert (moved.source_digest, moved.digest) == (before.source_digest, before.digest)
    write(tmp_path / "bcd/b/100.png", flat(0))
    after = scenario(abc, bcd)
    assert after.source_digest == before.source_digest and after.digest != before.digest
    others = [scenario(abc, bcd, seed=2), scenario(abc, bcd, imageSize={"width": 9, "height": 8})]
    write(tmp_path / "abc/b/10.png", flat(0))
    assert len({each.source_digest for each in (before, *others, scenario(abc, bcd))}) == 4


def test_every_image_is_brought_to_the_size_of_the_sources(tmp_path, abc):
    for number in range(4):
        write(tmp_path / "big" / "ab"[number % 2] / f"{number}.png", flat(9, number, (300, 448)))
    assert scenario(abc, tmp_path / "big").domains[0].test.image(0).shape == (8, 8, 3)
    assert scenario(tmp_path / "big", abc).domains[0].test.image(0).shape == (150, 224, 3)


@pytest.mark.parametrize("task", ["detection", "segmentation"])
def test_unknown_objects_bear_one_class_and_are_never_in_the_source(task):
    built = synthetic_scenario(task, "universal", images=40, target_images=40, looks=["dusk"])

    def seen(images):
        return {n for label in labels(images) for n in np.unique(getattr(label, "classes", label)).tolist()}

    assert seen(built.train) == set(range(len(built.classes)))
    assert seen(built.domains[0].test) == {
        *map(built.classes.index, built.domains[0].shared),
        len(built.classes),
    }


def test_a_known_class_that_a_target_leaves_out_is_ignored_and_not_wrong(tmp_path):
    for number in range(10):
        write(tmp_path / f"boxes/images/{number}.png", flat(0, number))
        write(tmp_path / f"boxes/labels/{number}.txt", "0 .25 .25 .5 .5\n1 .75 .75 .5 .5\n2 .5 .5 1 1")
        write(tmp_path / f"masks/images/{number}.png", flat(0, number))
        write(tmp_path / f"masks/masks/{number}.png", np.arange(64, dtype=np.uint8).reshape(8, 8) % 3)
    source, target = {"classes": ["0", "1"]}, {"classes": ["1"]}
    found = {}
    for task, folder in (("detection", "boxes"), ("segmentation", "masks")):
        place = {"path": str(tmp_path / folder)}
        found[task] = scenario(source | place, target | place, task, shift="partial").domains[0].test.label(0)
    assert (found["detection"].classes.tolist(), found["detection"].crowd.tolist()) == ([0, 1], [True, False])
    assert found["detection"].corners.tolist() == [[0, 0, 4, 4], [4, 4, 8, 8]]
    assert found["segmentation"][0, :3].tolist() == [VOID, 1, VOID]


def test_domains_that_are_versions_of_the_same_pictures_are_divided_alike(tmp_path, abc):
    for red, domain in enumerate(("fog", "snow")):
        for number in range(100, 130):
            write(tmp_path / f"set/{domain}/{'abc'[number % 3]}/{number}.png", flat(red, number))
    fog, snow = scenario(abc, tmp_path / "set").domains
    assert set(numbers(fog.test)) == set(numbers(snow.test))
    assert set(numbers(fog.adapt)).isdisjoint(numbers(snow.test))
