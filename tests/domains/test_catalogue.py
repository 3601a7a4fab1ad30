import json
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError

from cloudletbench import catalogue
from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench.resources.data_sets import DataSet
from cloudletbench.resources.domains import Domains, Shift, Task
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.data.names import Spellings, class_key, common_names
from tests.domains.sets import class_folders, labels, manifest, members, scenario

REPOSITORY = Path(__file__).parents[2]


def named(dataset, found, **fields):
    return common_names(DataSet.parse({"dataset": dataset, **fields}), [str(name) for name in found])


def test_every_entry_is_coherent():
    for entry in map(catalogue.entry, catalogue.names()):
        assert DataSet.parse({"dataset": entry.name}).name == entry.name
        assert set(entry.tasks) <= set(get_args(Task))
        assert set(entry.repeats) <= set(catalogue.names())
        assert len(entry.repeats) <= entry.domain_count
        assert len(set(map(class_key, entry.classes))) == len(entry.classes), entry.name
        for rows in (entry.labels, [*entry.domains, *entry.extra_domains]):
            known = Spellings(rows)
            assert all(known.name_of(spelling) == row[0] for row in rows for spelling in row), entry.name
        assert entry.void.keys() <= entry.numberings.keys()
        for numbering in entry.numberings:
            numbers = entry.numbered(numbering)
            assert len(numbers) == len(entry.classes)
            assert numbers.keys().isdisjoint(entry.void.get(numbering, ()))
            assert DataSet.parse({"dataset": entry.name, "numbering": numbering}).numbering


def test_the_page_lists_the_entries():
    generator = runpy.run_path(str(REPOSITORY / "hack/generate_catalogue.py"))
    page = generator["PAGE"].read_text()
    assert generator["with_current_table"](page) == page, "run hack/generate_catalogue.py"


def test_a_sample_of_imagenet_has_the_classes_that_its_file_names_state(real_data):
    (member,) = members("imagenet", real_data / "vision/imagenet500").values()
    aliases = catalogue.entry("imagenet").aliases
    stated = [aliases[Path(sample.name).name.partition("_")[0]] for sample in member.samples]
    assert [member.names[sample.annotation] for sample in member.samples] == stated
    assert len(set(stated)) == 500


@pytest.mark.parametrize(
    ("dataset", "task", "domains", "images", "classes"),
    [
        ("pacs", "classification", 4, 1960, 7),
        ("mnist", "classification", 1, 10_000, 10),
        ("usps", "classification", 1, 9298, 10),
        ("bccd", "detection", 1, 364, 3),
        ("coco", "detection", 1, 50, None),
        ("coco", "segmentation", 1, 50, None),
        ("camvid", "segmentation", 1, 36, 11),
    ],
)
def test_real_sets_are_read_by_name_alone(real_data, monkeypatch, dataset, task, domains, images, classes):
    monkeypatch.setenv("CLOUDLETBENCH_DATA", str(real_data / "vision"))
    found = members(dataset, None, task).values()
    assert (len(found), sum(len(member.samples) for member in found)) == (domains, images)
    names = {name for member in found for name in member.names.values()} - {"background"}
    entry = catalogue.entry(dataset)
    assert names == set(entry.classes) if classes else {"person", "car"} <= names < set(entry.classes)
    assert entry.read != "none"


def test_camvid_has_its_sky_above_its_road_and_no_class_for_void(real_data):
    camvid = {"dataset": "camvid", "path": str(real_data / "vision/camvid")}
    built = scenario(camvid, camvid, "segmentation", imageSize={"width": 48, "height": 36})
    masks = np.array(labels(built.train))
    commonest = (Counter(rows.ravel().tolist()).most_common(2) for rows in (masks[:, 0], masks[:, -3]))
    top, bottom = ([built.classes[n] for n, _ in counts if n != 255] for counts in commonest)
    assert "sky" in top
    assert bottom[0] == "road"
    assert (len(built.classes), masks.max()) == (11, 255)


@pytest.mark.parametrize(
    ("dataset", "found", "fields", "expected"),
    [
        ("imagenet", ["n02012849", 517, "maillot", "maillot, tank suit"], {},
         ["crane (bird)", "crane (machine)", "maillot", "tank suit"]),
        ("imagenet", ["Cardigan", "cardigan"], {}, ["Cardigan Welsh corgi", "cardigan (sweater)"]),
        ("imagenet-r", [1, 988], {}, ["goldfish", "acorn"]),
        ("coco", [0, 11], {}, ["person", "stop sign"]),
        ("coco", [1, 11, 90], {}, ["person", "fire hydrant", "toothbrush"]),
        ("coco", [1, 11], {"numbering": "ids"}, ["person", "fire hydrant"]),
        ("pacs", [1, 7], {}, ["dog", "person"]),
        ("pacs", [0, 1], {}, ["dog", "elephant"]),
        ("svhn", [1, 10], {}, ["1", "0"]),
        ("svhn", [1, 2], {}, ["1", "2"]),
        ("usps", [1, 10], {}, ["0", "9"]),
        ("emnist", ["A", "a", 37], {}, ["A", "small a", "small b"]),
        ("caltech256", ["047.computer-mouse", "ak47", 257], {}, ["mouse", "ak47", "clutter"]),
        ("cifar10", ["Automobile", 9], {"aliases": {"truck": "automobile"}}, ["car", "car"]),
        ("cifar10", [1, 9], {"aliases": {"automobile": "automobile"}}, ["automobile", "truck"]),
        ("cifar10", [1, 9], {"classes": ["automobile"]}, ["car"]),
        ("cifar10", ["cat", "kitten"], {"aliases": {"kitten": "cat"}}, ["cat", "cat"]),
        ("cifar10", ["cat", "kitten"], {"classes": ["cat"]}, ["cat"]),
        ("cifar10", [0, 1], {"classNames": ["automobile", "mine"]}, ["car", "mine"]),
    ],
)  # fmt: skip
def test_labels_get_the_entrys_names(dataset, found, fields, expected):
    assert list(named(dataset, found, **fields).values()) == expected


@pytest.mark.parametrize(
    ("dataset", "found", "fields", "message"),
    [
        ("cifar10", ["cat", "horses"], {}, "classes that cifar10 lacks: horses.*did you mean horse"),
        ("cifar10", range(1, 11), {}, r"0 to 9 \(from0\), but the files also have 10"),
        ("imagenet", ["crane"], {}, "imagenet lacks: crane"),
        (
            "coco",
            [1, 11],
            {},
            r"class 1 may be bicycle \(from0\) or person \(ids\); say which with numbering",
        ),
        ("coco", [0, 90], {}, "the files also have 90"),
        ("pacs", [1, 7], {"numbering": "from0"}, "the files also have 7"),
        ("office-home", [0, 1], {}, "no usual order; give classNames"),
    ],
)
def test_labels_that_contradict_the_entry_are_refused(dataset, found, fields, message):
    with pytest.raises(InputError, match=message):
        named(dataset, found, **fields)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dataset": "Office-31"}, "no data set Office-31; did you mean office31"),
        ({"dataset": "../entries/pacs"}, "the catalogue has no data set"),
        ({"path": "a"}, "give a name, or a dataset"),
        ({"name": "a"}, "give dataset, or one of path"),
        ({"dataset": "pacs", "synthetic": {}}, "at most one of dataset, synthetic"),
        ({"dataset": "pacs", "severities": [5]}, "pacs has no severities"),
        ({"dataset": "cifar10-c", "severities": [5, 5]}, "lists one twice"),
        ({"dataset": "pacs", "numbering": "ids"}, "no numbering ids; it has from0, from1"),
    ],
)
def test_a_data_set_that_makes_no_sense_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        DataSet.parse(fields)


def test_synonyms_match_and_homonyms_do_not(tmp_path):
    cifar = class_folders(tmp_path / "cifar", ["television", "bed", "mouse"])
    office = class_folders(tmp_path / "office/Art", ["TV", "Bed", "Mouse"], first=100)
    sets = {"dataset": "cifar100", "path": cifar}, {"dataset": "office-home", "path": office}
    (domain,) = scenario(*sets, shift="universal").domains
    assert (domain.shared, domain.missing, domain.unknown) == (["bed", "tv"], ["mouse (animal)"], ["mouse"])


def test_a_plain_set_is_not_silently_kept_apart_by_the_entrys_own_spelling(tmp_path):
    cifar = {"dataset": "cifar10", "path": class_folders(tmp_path / "cifar", ["automobile", "bird", "cat"])}
    mine = {"path": class_folders(tmp_path / "mine", ["automobile", "bird", "cat"], first=100)}
    with pytest.raises(InputError, match=r"data set t0: .*automobile car; in aliases, rename it to car"):
        scenario(cifar, mine)
    assert scenario(cifar, {**mine, "aliases": {"automobile": "car"}}).classes == ["bird", "car", "cat"]
    listed = {"task": "classification", "sourceClasses": ["automobile", "bird", "cat"], "targets": [cifar]}
    with pytest.raises(InputError, match="in sourceClasses, rename it to car"):
        build_scenario(Domains.parse(listed))


PACS = {
    "task": "classification",
    "sources": [{"dataset": "pacs", "domains": ["photo"]}],
    "targets": [{"dataset": "pacs", "domains": ["sketch"]}],
}


def test_files_are_looked_for_beside_the_manifest_or_where_the_environment_says(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("CLOUDLETBENCH_DATA", raising=False)
    file = manifest(tmp_path / "study/pacs.yaml", PACS)
    done = cli("validate", file)
    assert done.status != 0
    for fact in (
        f"{tmp_path}/study/data/pacs: there is no such",
        catalogue.entry("pacs").url,
        "CLOUDLETBENCH_DATA",
    ):
        assert fact in done.out + done.err
    (tmp_path / "study/data/pacs").mkdir(parents=True)
    assert "the folder is empty. Get PACS" in "".join(cli("validate", file)[1:])

    for place, domain in enumerate(("photo", "sketch")):
        class_folders(tmp_path / "elsewhere/pacs" / domain, ["dog", "horse"], first=100 * place)
    monkeypatch.setenv("CLOUDLETBENCH_DATA", "elsewhere")
    assert cli("validate", file).status == 0
    # As results store it, it runs again wherever the environment then points.
    stored = load_manifests([file]).resources[0].spec.domains.written()
    monkeypatch.delenv("CLOUDLETBENCH_DATA")
    assert build_scenario(Domains.parse(stored)).classes == ["dog", "horse"]


def test_a_cluster_is_not_left_to_look_for_the_usual_folder():
    assert Domains.parse(PACS).local_fields == [("sources", 0, "dataset"), ("targets", 0, "dataset")]
    on_claim = {"dataset": "pacs", "claim": {"name": "data", "path": "pacs"}}
    domains = Domains.parse({**PACS, "sources": [on_claim], "targets": [on_claim]})
    assert (domains.relative_to(Path("/study")), domains.local_fields) == (domains, [])


def test_an_entry_is_refused_for_another_task(tmp_path):
    with pytest.raises(InputError, match="pacs is for classification, not for detection"):
        members("pacs", tmp_path, "detection")


def test_the_list_is_narrowed_by_task_and_name(cli):
    rows = [
        line.split()[:4]
        for line in cli("datasets", "list", "VOC 2012", "--task", "detection").out.splitlines()
    ]
    assert rows == [["NAME", "TASKS", "CLASSES", "DOMAINS"], ["voc2012", "detection", "20", "1"]]
    listed = json.loads(cli("datasets", "list", "cifar10-c", "--json").out)["items"]
    assert listed == [json.loads(cli("datasets", "show", "cifar10-c", "--json").out)]
    assert (listed[0]["aliases"], len(listed[0]["domains"])) == ({"automobile": "car"}, 15)
    assert "https://zenodo.org/record/2535967" in cli("datasets", "show", "cifar10-c").out
    assert "did you mean cifar10?" in cli("datasets", "show", "CIFAR_10").err
    assert "--task must be one of classification" in cli("datasets", "list", "--task", "boxes").err


def test_pairs_make_the_shifts_that_a_scenario_accepts(cli, tmp_path):
    names = ("office31", "office-caltech", "stl10", "visda2017")
    pairs = json.loads(cli("datasets", "pairs", *names, "--json").out)["items"]
    found = {(pair["source"], pair["target"]): pair for pair in pairs}
    assert found["stl10", "visda2017"]["shared"] == ["airplane", "car", "horse", "truck"]
    assert ("stl10", "stl10") not in found
    assert len({tuple(pair["shifts"]) for pair in pairs}) == 4
    sets = {
        name: {"dataset": name, "path": class_folders(tmp_path / name, catalogue.entry(name).classes, 4)}
        for name in names
    }
    for source, target in (names[:2], names[1::-1], names[2:]):
        for shift in get_args(Shift):
            if shift in found[source, target]["shifts"]:
                (domain,) = scenario(sets[source], sets[target], shift=shift).domains
                assert set(domain.shared) == set(found[source, target]["shared"])
            else:
                with pytest.raises(InputError, match=f"shift: {shift} needs"):
                    scenario(sets[source], sets[target], shift=shift)


def test_the_commands_load_no_torch():
    code = (
        "import sys; sys.modules['torch'] = None; from cloudletbench_cli.main import app; "
        "app(['datasets', 'pairs', 'cityscapes', '--shift', 'universal'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ["cityscapes", "camvid", "segmentation", "10"] in [
        line.split()[:4] for line in done.stdout.splitlines()
    ]
