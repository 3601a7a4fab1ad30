import shutil

import pytest

from cloudletbench.errors import InputError
from cloudletbench.resources.domains import Domains
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.samples import Shape
from cloudletbench_vision.data.selection import members_of
from tests.domains.sets import USUAL_ORDER, cifar_c, class_folders, files, flat, imagenet_c, listing_of, write

SHAPE = Shape(8, 8)


def read(dataset, path, **fields):
    data_set, listing = listing_of(dataset, path, **fields)
    return {member.name: member for member in members_of(data_set, listing)}, listing.notes


def reds(member):
    return {int(sample.picture.pixels(SHAPE)[0, 0, 0]) for sample in member.samples}


@pytest.mark.parametrize(
    ("dataset", "unpack", "classes"),
    [("imagenet-c", imagenet_c, {"tench", "crane (bird)"}), ("cifar10-c", cifar_c, {"airplane", "car"})],
)
def test_a_severity_gives_the_fifteen_corruptions_in_the_usual_order(tmp_path, dataset, unpack, classes):
    unpack(tmp_path / "wrapper", [*USUAL_ORDER, "spatter"])
    members, notes = read(dataset, tmp_path, severities=[4])
    assert list(members) == [f"c/{name}/4" for name in USUAL_ORDER]
    assert all(reds(member) == {4} and set(member.names.values()) == classes for member in members.values())
    assert notes == []
    members, _ = read(dataset, tmp_path, domains=["spatter", "gaussianNoise/2", "jpeg"], severities=[5, 1])
    assert [(name, *reds(member)) for name, member in members.items()] == [
        *(("c/spatter/5", 5), ("c/spatter/1", 1), ("c/gaussian_noise/2", 2)),
        *(("c/jpeg_compression/5", 5), ("c/jpeg_compression/1", 1)),
    ]


def test_archives_may_each_be_unpacked_into_a_folder(tmp_path):
    imagenet_c(tmp_path / "noise", ["shot_noise"], [5])
    imagenet_c(tmp_path / "weather", ["fog", "snow"], [5])
    members, notes = read("imagenet-c", tmp_path, severities=[5])
    assert list(members) == ["c/shot_noise/5", "c/snow/5", "c/fog/5"]
    assert "lack 12 of the 15 domains" in notes[0]


def test_one_domain_is_known_by_its_own_folder_file_or_archive(tmp_path):
    imagenet_c(tmp_path / "c", ["fog"])
    archive = shutil.make_archive(tmp_path / "weather", "tar", tmp_path / "c")
    array = cifar_c(tmp_path / "cifar", ["fog"]) / "fog.npy"
    places = [("imagenet-c", place) for place in (tmp_path / "c/fog", tmp_path / "c/fog/3", archive)]
    for dataset, place in [*places, ("cifar10-c", array)]:
        assert reds(read(dataset, place, domains=["fog"], severities=[3])[0]["c"]) == {3}
        with pytest.raises(InputError, match="the files lack snow/3"):
            read(dataset, place, domains=["snow"], severities=[3])


def test_what_is_not_asked_for_is_neither_listed_nor_stamped(tmp_path):
    imagenet_c(tmp_path, ["fog", "snow"], [4, 5])
    data_set = {"dataset": "imagenet-c", "path": str(tmp_path), "domains": ["fog"], "severities": [5]}
    spec = Domains.parse({"task": "classification", "sources": [data_set], "targets": [data_set]})

    def stamps():
        return Locator("classification", cache=None, claim_root=None).stamps(spec)

    before = stamps()
    files(tmp_path, {"snow/5/test_batch": "unreadable", "fog/4/test_batch": "unreadable"})
    assert stamps() == before
    assert list(read("imagenet-c", tmp_path, domains=["fog"], severities=[5])[0]) == ["c"]
    write(tmp_path / "fog/5/n01440764/new.JPEG", flat(5))
    assert stamps() != before


@pytest.mark.parametrize(
    ("folders", "fields", "message"),
    [
        (["photo"], {"domains": ["foto"]}, "pacs has no domain foto; did you mean photo"),
        (["photo"], {"domains": ["photo/5"]}, "pacs has no domain photo/5"),
        (["photo"], {"domains": ["photo", "sketch"]}, "the files lack sketch"),
        (["photo", "clipart"], {}, "clipart/dog/0.png is in none of the domains of pacs"),
        (["."], {"domains": ["photo"]}, "not divided into domains"),
    ],
)
def test_domains_that_contradict_the_entry_are_refused(tmp_path, folders, fields, message):
    for folder in folders:
        class_folders(tmp_path / "set" / folder, ["dog", "horse"], each=1)
    with pytest.raises(InputError, match=message):
        read("pacs", tmp_path / "set", **fields)
