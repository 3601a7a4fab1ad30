"""Results say whose corruptions and which stream they had, and unlike ones are not compared."""

import json
import re

import pytest

from cloudletbench.errors import InputError
from cloudletbench.results.device import DeviceRun
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.report.sections.evidence import provenance
from cloudletbench_analysis.sources.conditions import corruption_definitions, differences
from cloudletbench_analysis.sources.source import read_source
from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_cli.figure_tables import device_notes
from tests.device.studies import DOMAINS, made_up, setup_of, sweep_of, write_results

FOG = {"name": "fog", "severity": 3}
FOGGY = DOMAINS | {"targets": [DOMAINS["targets"][0] | {"corruption": FOG}]}
BY_DIGEST = {"task": "classification", "digest": "sha256:" + "b" * 64}
INFO = {"task": "classification", "shift": "closeSet", "classes": 6, "width": 16, "height": 16}
WHOLE = {"images": "whole", "order": "shuffled"} | dict.fromkeys(("concentration", "transition", "overlap"))


def results(folder, domains=FOGGY, *, definition=None, protocol="heldOut", stream=None, since=1, **spec):
    """Without a definition or a stream, and before the run `since`, they are as version 0.1 wrote them."""

    def measure(run):
        record = made_up(run, [0.8]).model_dump()
        record["method"]["protocol"] = protocol
        if run.number >= since:
            applied = definition and FOG | {"definition": definition}
            record["domains"][0] |= {"corruption": applied, "stream": stream}
        return DeviceRun.model_validate(record)

    write_results(folder, setup_of(trace_set={"domains": domains}, **spec), measure)
    stored = json.loads((folder / "provenance.json").read_text())
    stored["traces"]["study"]["domains"] = INFO | {"sources": ["day"], "arrivals": ["dusk"]}
    (folder / "provenance.json").write_text(json.dumps(stored))
    return folder


def compare(old, new):
    return compare_folders(old, new, tolerance=0.1, mixed_shaping=False)


def test_the_summary_the_terminal_and_the_report_name_the_definition(tmp_path):
    folder = results(tmp_path, definition="CIFAR-10-C", protocol="online", stream=WHOLE)
    summary = summarise(folder).summary
    (domain,) = json.loads(summary.to_json())["points"][0]["domains"]
    assert (domain["corruption"], domain["stream"]) == (FOG | {"definition": "CIFAR-10-C"}, WHOLE)
    assert "The corruptions are those of CIFAR-10-C." in device_notes(summary)
    facts = dict(provenance(read_source(folder)))
    assert (facts["Corruptions as in"], facts["Online stream"]) == ("CIFAR-10-C", "the whole domain")


@pytest.mark.parametrize(
    ("domains", "shown"),
    [(FOGGY, "cloudletbench 0.1"), (BY_DIGEST, "cloudletbench 0.1, if any"), (DOMAINS, "")],
)
def test_earlier_results_are_shown_with_the_earlier_definition(tmp_path, domains, shown):
    assert corruption_definitions(read_source(results(tmp_path, domains))) == shown


def test_compare_refuses_other_corruptions_and_a_report_marks_them(tmp_path):
    old, new = results(tmp_path / "old"), results(tmp_path / "new", definition="ImageNet-C")
    with pytest.raises(
        InputError, match=r"those of cloudletbench 0\.1, and the candidate's those of ImageNet-C"
    ):
        compare(old, new)
    found = differences([read_source(old), read_source(new)])
    assert found["definition of the corruptions"] == ["cloudletbench 0.1", "ImageNet-C"]
    assert compare(old, results(tmp_path / "old file", definition="cloudletbench 0.1")).exit_status == 0


def test_compare_refuses_another_stream(tmp_path):
    old = results(tmp_path / "old", DOMAINS, protocol="online")
    new = results(tmp_path / "new", DOMAINS, protocol="online", stream=WHOLE)
    with pytest.raises(
        InputError, match=r"streamed the test images, with .* of version 0\.1, and the candidate the whole"
    ):
        compare(old, new)
    then, now = (" ".join(device_notes(summarise(folder).summary)) for folder in (old, new))
    assert "Only the test images" in then and "the last batch's statistics" in then
    assert "0.1" not in now
    notes = compare(results(tmp_path / "held out", DOMAINS), new).notes
    assert "The online stream differs. Baseline: none. Candidate: the whole domain." in notes


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"order": "byClass"}, "sorted by class"),
        ({"order": "dirichlet", "concentration": 0.1}, "in runs of a class (Dirichlet 0.1)"),
        ({"transition": "mixed"}, "with the domains mixed"),
        ({"transition": "gradual", "overlap": 0.5}, "with gradual transitions over 50% of a domain"),
    ],
)
def test_compare_refuses_another_arrangement_and_the_report_names_it(tmp_path, other, words):
    old = results(tmp_path / "old", DOMAINS, protocol="online", stream=WHOLE)
    new = results(tmp_path / "new", DOMAINS, protocol="online", stream=WHOLE | other)
    with pytest.raises(InputError, match=re.escape(f"and the candidate the whole domain, {words}, so")):
        compare(old, new)
    assert dict(provenance(read_source(new)))["Online stream"] == f"the whole domain, {words}"
    assert ("interleaved" in " ".join(device_notes(summarise(new).summary))) == ("transition" in other)


@pytest.mark.parametrize("spec", [{"repetitions": 2}, {"sweep": sweep_of("bnStatistics", "tent")}])
@pytest.mark.parametrize(
    ("upgraded", "reasons"),
    [
        ({"definition": "ImageNet-C"}, ["DomainsDiffer"]),
        ({"protocol": "online", "stream": WHOLE}, ["DomainsDiffer"]),
        ({"definition": "cloudletbench 0.1"}, []),
    ],
)
def test_runs_from_both_sides_of_an_upgrade_are_not_pooled_as_valid(tmp_path, spec, upgraded, reasons):
    points = summarise(results(tmp_path, since=2, **upgraded, **spec)).summary.points
    assert [problem.reason for point in points for problem in point.problems] == reasons
