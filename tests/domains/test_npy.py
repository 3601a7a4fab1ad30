import numpy as np
import pytest

from cloudletbench.errors import InputError
from cloudletbench_vision.data.locating import stamp_of
from tests.domains.sets import class_folders, flat, labels, listed, numbers, scenario

CLASSES = [2, 0, 0, 1, 2, 1, 1, 0, 2, 2, 0, 1]


def saved(folder, **arrays):
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


def pictures(count, red=0):
    return np.stack([flat(red, number) for number in range(count)])


@pytest.mark.parametrize("repeats", [5, 1])
def test_each_severity_is_a_domain_and_a_picture_has_one_role_in_all(tmp_path, repeats):
    folder = saved(
        tmp_path / "set", fog=pictures(60), shot_noise=pictures(60, 9), labels=np.array(CLASSES * repeats)
    )
    targets = [folder, {"path": str(folder / "fog.npy"), "include": ["*/5/*"]}]
    built = scenario(class_folders(tmp_path / "source", "012"), targets)
    assert [domain.name for domain in built.domains] == [
        *(f"t0/{name}/{severity}" for name in ("fog", "shot_noise") for severity in range(1, 6)),
        "t1/fog/5",
    ]
    adapted, scored = set(), set()
    for domain in built.domains:
        shown = numbers(domain.adapt) + numbers(domain.test)
        assert sorted(shown) == [12 * (int(domain.name[-1]) - 1) + n for n in range(12)]
        assert labels(domain.test) == [CLASSES[number % 12] for number in numbers(domain.test)]
        adapted |= {number % 12 for number in numbers(domain.adapt)}
        scored |= {number % 12 for number in numbers(domain.test)}
    assert len(adapted) == len(scored) == 6


def test_other_arrays_are_not_cut_into_severities(tmp_path):
    folder = saved(tmp_path / "set", test_data=pictures(10)[..., :1], test_labels=np.array([[0], [1]] * 5))
    assert [(s.split, s.domain, s.annotation) for s in listed(folder).samples] == [
        ("test", None, "0"),
        ("test", None, "1"),
    ] * 5
    before = stamp_of(folder / "test_data.npy")
    saved(folder, test_labels=np.zeros(10, np.uint8))
    assert stamp_of(folder / "test_data.npy") != before


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"fog": pictures(10).astype(np.float32)}, "fog.npy: it holds float32"),
        ({"fog": pictures(10).transpose(0, 3, 1, 2)}, "not 8-bit images with colour last"),
        ({"fog": pictures(7)}, "10 labels for the 7 images of fog.npy"),
        ({"labels": np.eye(10, dtype=int)}, "not class numbers"),
        ({"labels": np.array([{}], object)}, "labels.npy: it is no array of numbers"),
    ],
)
def test_what_is_no_array_of_images_or_classes_is_refused(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        listed(saved(tmp_path / "set", **{"fog": pictures(10), "labels": np.arange(10), **arrays}))
