import json
from pathlib import Path

import pytest

from cloudletbench_cli.examples import example_files

MODELINE = "# yaml-language-server: $schema=cloudletbench.jsonschema\n"


def contents(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def test_a_starter_is_valid_and_each_document_names_the_schema(command):
    done = command("init", "own-service", "--out", "my study")

    files = contents("my study")
    assert set(files) == {"own-service.yaml", "own-service.py", "cloudletbench.jsonschema"}
    assert [MODELINE in document for document in files["own-service.yaml"].split("---\n")] == [True] * 3
    assert "examples/" not in files["own-service.yaml"]
    assert done.out.endswith("Next: cloudletbench run 'my study/own-service.yaml'\n")
    assert command("validate", "my study/own-service.yaml").status == 0
    assert command("init", "--schema").out == files["cloudletbench.jsonschema"]


def test_a_folder_that_init_wrote_can_be_named_whole(command):
    command("init", "--out", "study")

    assert command("validate", "study")[::2] == (0, "")


@pytest.mark.parametrize("name", ["own-service.yaml", "own-service.py"])
def test_nothing_is_written_if_one_file_exists(command, name):
    Path(name).write_text("mine")

    done = command("init", "own-service")

    assert (done.status, f"{name} already exists" in done.err) == (2, True)
    assert contents(".") == {name: "mine"}


def test_a_second_starter_keeps_the_schema_and_says_when_it_is_stale(command):
    command("init")
    assert command("init", "capacity")[::2] == (0, "")
    Path("cloudletbench.jsonschema").write_text("{}")

    done = command("init", "people")

    assert (done.status, "init --schema" in done.err) == (0, True)
    assert json.loads(Path("cloudletbench.jsonschema").read_text()) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../demo"], "no starter ../demo; choose one of"),
        (["--out", "file/below"], "cannot write to file/below"),
        (["--out", "file"], "file already exists"),
        (["--list", "--schema"], "not both"),
    ],
)
def test_mistakes_are_named(command, arguments, message):
    Path("file").touch()

    done = command("init", *arguments)

    assert (done.status, message in done.err) == (2, True)


def test_the_list_describes_every_example(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")

    rows = dict(line.strip().split(maxsplit=1) for line in command("init", "--list").out.splitlines())

    assert set(rows) == set(example_files())
    assert [name for name, sentence in rows.items() if sentence[-1] not in ".?"] == []
