import json
import shutil

import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.manifests import load_manifests
from cloudletbench_cli.examples import example_files
from cloudletbench_cli.ui.draft import Draft, check, form_schemas
from cloudletbench_cli.ui.scenarios import list_contents, open_manifest, ready_scenarios
from cloudletbench_cli.ui.workspace import Workspace
from tests.cluster.manifests import experiment, population, trace_set
from tests.device import studies
from tests.firsthour.test_examples import DOWNLOADS
from tests.support_cli import invoke
from tests.traces.recordings import write_video


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "outside").mkdir()
    (tmp_path / "work").mkdir()
    return Workspace(tmp_path / "work")


def people(trace=None, users=None, **spec):
    return [trace_set(**trace or {}), population(**users or {}), experiment("mine", **spec)]


def with_data_set(**data_set):
    return studies.documents(
        trace_set={"domains": studies.DOMAINS | {"sources": [{"name": "s", **data_set}]}}
    )


def mistakes(workspace, documents, **more):
    checked = check(Draft(documents=documents, **more), workspace)
    assert (checked.experiment is None) == bool(checked.mistakes)
    return {(m.document, ".".join(map(str, m.field))): m.message for m in checked.mistakes}


def test_each_scenario_makes_the_manifest_of_its_example(workspace, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_DATA", str(workspace.root / "data"))
    scenarios = ready_scenarios()
    for scenario in scenarios:
        if scenario.name in DOWNLOADS:
            DOWNLOADS[scenario.name](workspace.root / "data" / scenario.name)
        checked = check(scenario.draft, workspace)
        assert checked.mistakes == [] and scenario.description.endswith((".", "?")), scenario.name
        saved = workspace.save(workspace.root, scenario.name, checked.manifest)
        ours, theirs = (load_manifests([path]).resources for path in (saved, example_files()[scenario.name]))
        assert [resource.written() for resource in ours] == [resource.written() for resource in theirs]
    boards = {
        documents[0]["spec"]["domains"]["task"]: documents[-1]["spec"]["backend"]["nodeSelector"]
        for documents in (s.draft.documents for s in scenarios if s.name.startswith("board-"))
    }
    assert {task: selector["example.com/device"] for task, selector in boards.items()} == {
        "classification": "raspberry-pi",
        "detection": "jetson-tx2",
        "segmentation": "jetson-xavier-nx",
        "action": "jetson-agx-orin",
    }


def test_mistakes_are_those_of_validate_each_in_its_document(workspace):
    documents = people({"rendered": {"fps": 500}}, {"users": -1, "link": {"delay": "5"}}, repetition=2)
    found = mistakes(workspace, documents)
    assert set(found) == {
        (0, "spec.rendered.fps"),
        (1, "spec.users"),
        (1, "spec.link.delay"),
        (2, "spec.repetition"),
    }
    (workspace.root / "same.yaml").write_text(yaml.safe_dump_all(documents))
    with pytest.raises(InputError) as refused:
        invoke("validate", workspace.root / "same.yaml")
    assert all(f"{field}: {message}" in str(refused.value) for (_, field), message in found.items())


def test_typed_text_is_read_as_a_manifest_is(workspace):
    axis = {"path": "population.users", "values": {"$yaml": "[1, 0x10]"}}
    documents = people(seed={"$yaml": str(2**62 + 1)}, sweep={"axes": [axis]})
    manifest = check(Draft(documents=documents), workspace).manifest
    spec = list(yaml.safe_load_all(manifest))[2]["spec"]
    assert (spec["seed"], spec["sweep"]["axes"][0]["values"]) == (2**62 + 1, [1, 16])
    workspace.save(workspace.root, "large", manifest)
    assert open_manifest("large.yaml", workspace).documents[2]["spec"]["seed"] == {"$yaml": str(2**62 + 1)}

    axis["values"] = {"$yaml": "[1, {]"}
    assert "not valid YAML" in mistakes(workspace, documents)[2, "spec.sweep.axes.0.values"]


def test_where_only_text_can_be_meant_it_stays_as_typed(workspace):
    typed = {"classes": {"$texts": '[0, 07, 1.10, no, "a, b"]'}, "aliases": {"$texts": "{0: on}"}}
    manifest = check(Draft(documents=with_data_set(path="set", **typed)), workspace).manifest
    (source,) = next(yaml.safe_load_all(manifest))["spec"]["domains"]["sources"]
    assert (source["classes"], source["aliases"]) == (["0", "07", "1.10", "no", "a, b"], {"0": "on"})


def method(**parameters):
    return studies.documents({"vision": {"method": {"name": "tent", "parameters": parameters}}})


@pytest.mark.parametrize(
    ("documents", "field"),
    [
        (method(learningRate=-1), "spec.backend.vision.method.parameters.learningRate"),
        (method(lr=1), "spec.backend.vision.method.parameters.lr"),
        (with_data_set(synthetic={"images": 20}, classes=["nope"]), "spec.domains.sources.0.classes"),
        (people(users={"groups": [{"name": "a"}, {"name": "b"}, {"name": "a"}]}), "spec.groups.2.name"),
        (people(users={"groups": [{"name": "a", "pool": "nope"}]}), "spec.groups.0.pool"),
        (people(capacity={"maxUsers": 2, "minUsers": 3}), "spec.capacity.minUsers"),
        (people(sweep={"axes": [{"path": "backend.nope", "values": [1]}]}), "spec.sweep.axes.0.path"),
        (
            people(backend={"app": None, "command": {"$command": "python 'service.py"}}),
            "spec.backend.command",
        ),
    ],
)
def test_a_mistake_is_at_the_nested_field_that_it_names(workspace, documents, field):
    assert [place for _, place in mistakes(workspace, documents)] == [field]


def test_people_who_follow_steps_are_asked_for_a_videos_step_ends(workspace):
    write_video(workspace.root / "a.mp4")
    documents = people({"recording": {"path": "a.mp4"}})
    assert list(mistakes(workspace, documents)) == [(0, "spec.recording.stepEnds")]


def test_commands_name_only_a_file_that_holds_the_draft(workspace):
    folder = workspace.root / "my study"
    folder.mkdir()

    def checked(**spec):
        return check(Draft(documents=people(**spec), folder="my study"), workspace)

    assert checked().commands == []
    workspace.save(folder, "mine", checked().manifest)
    assert checked().commands[1:] == [
        f"cloudletbench {run} 'my study/mine.yaml'" for run in ("run", "run --cluster")
    ]
    edit = {"backend": {"app": None, "command": ["serve"]}, "duration": "10m", "repetitions": 3}
    assert (checked(**edit).commands, checked(**edit).duration) == ([], "3 runs, about 30 min")
    workspace.save(folder, "mine", checked(**edit).manifest)
    assert checked(**edit).commands == [
        f"cloudletbench {run} 'my study/mine-2.yaml'" for run in ("validate", "run")
    ]


@pytest.mark.parametrize("command", ["python app.py", "uvicorn app:api --port $PORT", "python -m app"])
def test_a_manifest_is_valid_elsewhere_with_the_files_that_it_names(workspace, command):
    root, elsewhere = workspace.root, workspace.root.parent / "outside"
    write_video(root / "my clip.mp4")
    for name, text in {
        "my clip.csv": "frame,label\n0,cat\n",
        "link.txt": "1\n",
        "app.py": "",
        "other.py": "",
    }.items():
        (root / name).write_text(text)
    users = {"model": {"stream": {}}, "link": {"trace": {"path": "link.txt"}}}
    documents = people(
        {"recording": {"path": "my clip.mp4"}}, users, backend={"app": None, "command": {"$command": command}}
    )
    checked = check(Draft(documents=documents), workspace)
    assert checked.files == ["my clip.mp4", "my clip.csv", "link.txt", "app.py"]
    assert [json.loads(line[1:]) for line in checked.manifest.splitlines()[1:5]] == checked.files
    for name in checked.files:
        shutil.move(root / name, elsewhere)
    (elsewhere / "mine.yaml").write_text(checked.manifest)
    assert invoke("validate", elsewhere / "mine.yaml").exit_code == 0


def test_where_it_runs_decides_what_is_a_mistake(workspace):
    documents = people()
    documents[2]["spec"]["backend"] = {"command": ["python"]}
    assert mistakes(workspace, documents) == {}
    assert "only locally" in mistakes(workspace, documents, where="cluster")[2, "spec.backend.command"]

    (workspace.root / "link.txt").write_text("1\n")  # `run --cluster` uploads it.
    assert mistakes(workspace, people(users={"link": {"trace": {"path": "link.txt"}}}), where="cluster") == {}


def swept(path, value):
    return people(sweep={"axes": [{"path": path, "values": [value]}]})


NAMING = {
    "spec.recording.path": lambda path: people({"recording": {"path": path}}),
    "spec.recording.annotations": lambda path: people({"recording": {"path": "v.mp4", "annotations": path}}),
    "spec.domains.sources.0.path": lambda path: with_data_set(path=path),
    "spec.domains.sources.0.zoo.root": lambda path: with_data_set(zoo={"name": "MNIST", "root": path}),
    "spec.domains.sources.0.zoo.parameters.annFile": lambda path: with_data_set(
        zoo={"name": "CocoDetection", "parameters": {"annFile": path}}
    ),
    "spec.link.uplink.trace.path": lambda path: people(users={"link": {"uplink": {"trace": {"path": path}}}}),
    "spec.backend.vision.weights.path": lambda path: studies.documents(
        {"vision": {"weights": {"path": path}}}
    ),
    "spec.backend.footprint.path": lambda path: people(
        backend={"app": "footprint", "footprint": {"path": path}}
    ),
    "spec.backend.protocol.grpc.descriptorSet.path": lambda path: people(
        backend={"command": ["x"], "protocol": {"grpc": {"method": "a.B/C", "descriptorSet": {"path": path}}}}
    ),
    "spec.backend.pools.0.footprint.path": lambda path: people(
        backend={"pools": [{"name": "protocol", "app": "footprint", "footprint": {"path": path}}]}
    ),
    "spec.sweep.axes.0.values.0": lambda path: swept("population.groups.claim.link.trace.path", path),
    "spec.sweep.axes.0.values.0.trace.path": lambda path: swept("population.link", {"trace": {"path": path}}),
    "spec.sweep.include.0.set.0.value": lambda path: people(
        sweep={"include": [{"name": "one", "set": [{"path": "backend.footprint.path", "value": path}]}]}
    ),
}


@pytest.mark.parametrize("field", NAMING)
def test_no_path_in_a_manifest_leads_outside(workspace, field, monkeypatch):
    outside = workspace.root.parent / "outside"
    monkeypatch.setenv("HOME", str(outside))
    (workspace.root / "link").symlink_to(outside)
    (workspace.root / "set" / "class").mkdir(parents=True)
    (workspace.root / "set" / "class" / "image.png").symlink_to(outside / "image.png")
    (workspace.root / "chain").mkdir()
    (workspace.root / "chain" / "inner").symlink_to("../set")
    for path in ("../outside", str(outside), "~/file", "link/file", "set", "chain", {"$yaml": "../outside"}):
        ((place, message),) = mistakes(workspace, NAMING[field](path)).items()
        assert (place[1], "leads outside" in message) == (field, True), path
    assert not any("leads outside" in m for m in mistakes(workspace, NAMING[field]("set/../absent")).values())


def test_what_is_read_along_with_a_named_file_stays_inside(workspace):
    (workspace.root / "coco" / "annotations").mkdir(parents=True)
    (workspace.root / "coco" / "images").symlink_to("../../outside")
    (message,) = mistakes(workspace, with_data_set(path="coco/annotations/train.json")).values()
    assert message.startswith("coco/images leads outside")

    (workspace.root / "link-traces").symlink_to("../outside")
    (message,) = mistakes(
        workspace, people(users={"link": {"trace": {"digest": "sha256:" + "0" * 64}}})
    ).values()
    assert message.startswith("link-traces leads outside")


def test_a_path_of_another_machine_is_let_through(workspace):
    http = {"endpoint": "http://127.0.0.1:9", "protocol": {"http": {"path": "/detect"}}}
    http["metrics"] = {"path": "/stats"}
    in_pool = people(backend={"pools": [{"name": "detector", **http}]})
    claimed = people({"recording": {"claim": {"name": "data", "path": "/traces"}}})
    in_image = studies.documents(
        {"vision": {"image": "mine", "weights": {"path": "/models/mine.safetensors"}}}
    )
    for documents in (people(backend=http), in_pool, claimed, in_image):
        assert not any("outside" in m for m in mistakes(workspace, documents, where="cluster").values())


def test_a_draft_is_saved_beside_its_file_and_over_nothing(workspace):
    folder = workspace.root / "study"
    folder.mkdir()
    (folder / "mine.yaml").write_text(
        "# Mine.\n" + yaml.safe_dump_all(people(users={"link": {"trace": {"path": "l"}}}))
    )
    (folder / "l").write_text("1\n")
    (folder / "mine-2.yaml").symlink_to("../../outside/absent")
    assert list_contents(workspace).manifests == ["study/mine.yaml"]
    checked = check(open_manifest("study/mine.yaml", workspace), workspace)
    assert checked.mistakes == []

    saved = [
        workspace.save(folder, "mine", text).name for text in (checked.manifest, checked.manifest, "other")
    ]
    assert saved == ["mine-3.yaml", "mine-3.yaml", "mine-4.yaml"]
    assert (folder / "mine.yaml").read_text().startswith("# Mine.")
    assert sorted(path.name for path in folder.iterdir()) == ["l", "mine-2.yaml", *saved[1:], "mine.yaml"]
    assert list((workspace.root.parent / "outside").iterdir()) == []


def test_odd_files_do_not_break_the_listing(workspace):
    (workspace.root / "broken.yaml").write_text("apiVersion: cloudletbench.dev/v1alpha1\nkind: [")
    (workspace.root / "data.yaml").write_text("names: [")
    (workspace.root / "caf\udce9").mkdir()
    assert json.loads(list_contents(workspace).to_json()) == {"manifests": ["broken.yaml"], "paths": []}
    with pytest.raises(InputError, match=r"broken\.yaml:2: this is not valid YAML"):
        open_manifest("broken.yaml", workspace)


def test_the_forms_know_the_models_rules():
    backend = form_schemas()["Experiment"]["properties"]["spec"]["properties"]["backend"]
    assert backend["variants"] == ["app", "template", "command", "endpoint"]
    assert ["port", "template"] in backend["needs"]
    assert backend["properties"]["warmup"]["unit"] == "duration"


def test_a_catalogues_usual_folder_stays_inside_unless_the_environment_names_it(workspace, monkeypatch):
    monkeypatch.delenv("CLOUDLETBENCH_DATA", raising=False)
    documents = with_data_set(dataset="pacs")
    (workspace.root / "data").symlink_to("../outside")
    (message,) = mistakes(workspace, documents).values()
    assert message.startswith("data/pacs leads outside")
    monkeypatch.setenv("CLOUDLETBENCH_DATA", str(workspace.root.parent / "outside"))
    (message,) = mistakes(workspace, documents).values()
    assert "Get PACS from" in message
