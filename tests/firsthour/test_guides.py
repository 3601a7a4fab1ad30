"""The manifests that the README and the guides show, whole or in pieces, are valid."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import yaml

from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.traceset import TraceSetSpec
from tests.support import REPOSITORY
from tests.support_manual import GUIDES, blocks, saved_files

PAGES = [REPOSITORY / "README.md", *sorted(GUIDES.glob("*.md"))]
SPECS = {"Experiment": ExperimentSpec, "UserPopulation": PopulationSpec, "TraceSet": TraceSetSpec}
REQUIRED = {
    "Experiment": {"traceSet": "a", "population": "a", "backend": {"app": "lego"}},
    "UserPopulation": {},
    "TraceSet": {},
}
PIECE = re.compile(r"# In the (\w+)'s spec:\n")


def test_the_manifests_to_save_are_valid(command):
    files = {name: text for page in PAGES for name, text in saved_files(page).items()}
    for name, text in files.items():
        Path(name).write_text(text)
    runpy.run_path("film.py")
    manifests = [name for name in files if name.endswith(".yaml")]

    done = command("validate", *manifests)

    assert (done.status, len(manifests)) == (0, 3), done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_any_other_yaml_is_what_init_writes_or_a_piece_that_says_where_it_goes(page, command):
    for line in re.findall(r"^cloudletbench (init.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        Path("parcels.mp4").touch()
        command(*shlex.split(line, comments=True))
    written = [list(yaml.safe_load_all(path.read_text())) for path in Path().glob("*.yaml")]

    for block in set(blocks(page, "yaml")) - set(saved_files(page).values()):
        if piece := PIECE.match(block):
            SPECS[piece[1]].parse(REQUIRED[piece[1]] | yaml.safe_load(block))
        else:
            assert list(yaml.safe_load_all(block)) in written


def test_guides_and_concepts_can_be_read_in_an_hour():
    pages = [*GUIDES.glob("*.md"), *GUIDES.with_name("concepts").glob("*.md")]

    assert sum(len(page.read_text().split()) for page in pages) <= 60 * 200
