"""Names and a backend's words stay text wherever they are shown, and damaged results get a message."""

import csv
import io
import json
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.table import Table
from rich.text import Text

from cloudletbench.errors import InputError
from cloudletbench_analysis.report.charts.canvas import plain, text_width
from cloudletbench_analysis.report.charts.timeline import served_timeline
from cloudletbench_analysis.report.tables import table_rows, to_csv
from cloudletbench_analysis.sources.entries import list_entries
from cloudletbench_analysis.sources.source import read_source
from cloudletbench_cli.terminal import Terminal
from tests.report.studies import HOSTILE, with_points
from tests.support import REPOSITORY

SERVED = REPOSITORY / "tests/formats/v1/results/served"


@pytest.fixture
def kept(tmp_path):
    """Results without their samples."""
    return shutil.copytree(SERVED, tmp_path / "kept", ignore=shutil.ignore_patterns("runs"))


def test_the_served_figure_names_methods_plainly_and_draws_any_domains_name(kept):
    summary = json.loads((kept / "summary.json").read_text())
    summary["points"][0]["served"]["domains"][0]["name"] = "$\\x$<b>\x1b"
    (kept / "summary.json").write_text(json.dumps(summary))
    methods = [{"parameters": {"backend.vision.method.name": name}} for name in ("sourceOnly", "tent")]
    source = with_points(read_source(kept), methods)
    figure = ElementTree.fromstring(served_timeline("served", source, list_entries([source])).render("svg"))
    drawn = {text.text for text in figure.iterfind(".//{*}text")}
    assert {"sourceOnly", "tent", "$\\x$<b>\N{REPLACEMENT CHARACTER}"} <= drawn


@given(name=st.text("Wi/1 \n", max_size=30), room=st.floats(0, 60))
@example(name="gaussianNoise/1", room=12.5)
def test_a_name_is_cut_to_any_room(name, room):
    label = plain(name, room)
    assert len(label) <= 1 or text_width(label) <= room


def test_a_terminal_shows_markup_and_no_foreign_escape_code(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    name = "\x1b]0;title\x9b2J[/red]:smile:"
    (table := Table(name)).add_row(Text(name))
    Terminal().print(name, table, Text(name, style="bold"))
    shown = capsys.readouterr().out
    assert shown.count("]0;title2J[/red]:smile:") == 4
    assert "\x1b[1m" in shown and "\x1b]" not in shown


def test_compare_prints_names_as_text(command, kept, tmp_path):
    other = shutil.copytree(kept, tmp_path / "other")
    summary = json.loads((other / "summary.json").read_text())
    summary["points"][0]["name"] = f"\x1b[2J{HOSTILE}"
    (other / "summary.json").write_text(json.dumps(summary))
    done = command("compare", kept, other)
    assert f"\ufffd[2J{HOSTILE}" in done.out and "\x1b" not in done.out


def test_no_cell_is_a_formula_where_semicolons_part_cells(source):
    changed = with_points(source, [{"name": 'a;=1+1; "@b;c', "objective_message": "met"}])
    rows = csv.reader(io.StringIO(to_csv(table_rows("points", [changed])).decode()), delimiter=";")
    assert [cell[:2] for cell in list(rows)[1][1:]] == ["'=", "' ", 'c"']


@pytest.mark.parametrize("name", ["provenance.json", "summary.json"])
@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\xfe\0\x80", b"[" * 100_000], ids=len)
def test_a_foreign_file_is_named(kept, name, content):
    (kept / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_source(kept)


def test_a_summary_of_another_experiment_is_refused(kept):
    shutil.copy(SERVED.with_name("on-device") / "summary.json", kept)
    shutil.copy(SERVED.with_name("replay") / "provenance.json", kept)
    with pytest.raises(InputError, match="are of different experiments"):
        read_source(kept)


def test_what_a_report_replaces_is_said(command, tmp_path, kept, monkeypatch):
    monkeypatch.setattr("cloudletbench_analysis.report.html._page", lambda sources: "")
    arguments = ("report", kept, "--out", tmp_path / "a.html", "--tables", tmp_path / "tables")
    assert command(*arguments).err == ""
    notes = command(*arguments).err
    assert f"note: replaced {tmp_path}/a.html" in notes and "note: replaced points.csv, " in notes
    assert "File name too long" in command("report", kept, "--out", "a" * 300).err
