"""docs/reference/limits.md and docs/reference/files.md say what the code does."""

import importlib
import re

import pytest

from cloudletbench.limits import format_size
from cloudletbench.resources.quantities import parse_quantity
from cloudletbench.units import parse_duration, parse_percent, parse_rate
from tests.support import REPOSITORY

# By the first cell of each row, the constants in its second.
LIMITS = {
    "Users": "resources.population.MAX_USERS",
    "Users in one shard, or clients in EdgeDroid's results": "resources.experiment.MAX_USERS_PER_SHARD",
    "Frames that a user has in flight": "resources.population.MAX_TOKENS",
    "Combinations of a sweep's axes": "plan.points.MAX_POINTS",
    "Runs: points times repetitions": "plan.checks.MAX_RUNS",
    "All points' populations and backends, written out as JSON": "plan.checks.MAX_SWEEP_BYTES",
    "Any duration": "units.MAX_DURATION",
    "A link's delay": "resources.link.MAX_DELAY",
    "A link's jitter, or its gap between slots": "resources.link.MAX_JITTER",
    "A link's rate, in bits a second": "resources.link.MIN_RATE resources.link.MAX_RATE",
    "A manifest or a footprint, also with its aliases expanded": "manifests.documents.MAX_MANIFEST_BYTES",
    "Keys and values in one, with its aliases expanded": "manifests.documents.MAX_VALUES",
    "Levels of nesting in one, or in TOML": "manifests.documents.MAX_DEPTH",
    "Mistakes that are looked for": "manifests.documents.MAX_MISTAKES",
    "A footprint, compressed for its stand-in": "footprint.files.MAX_PACKED_BYTES",
    "EdgeDroid's TOML": "manifests.edgedroid.config.MAX_CONFIG_BYTES",
    "A JSON file of EdgeDroid's results": "edgedroid.runs.MAX_STATS_BYTES",
    "A CSV file": "text.tables.MAX_TABLE_BYTES",
    "A recording's annotation file, CSV or COCO": "text.tables.MAX_TABLE_BYTES",
    "A file of step ends": "traces.step_ends.MAX_STEP_LIST_BYTES",
    "A link trace": "links.mahimahi.MAX_LINK_TRACE_BYTES",
    "Steps": "limits.MAX_STEPS",
    "Frames, recorded and rendered": "limits.MAX_FRAMES resources.traceset.MAX_RENDERED_FRAMES",
    "Frames a second": "limits.MAX_FPS",
    "A frame's JPEG": "limits.MAX_FRAME_BYTES",
    "Pixels of a frame, an image or a mask": "limits.MAX_FRAME_PIXELS",
    "A trace, a download, a data set's video, or what an archive unpacks to": "limits.MAX_TRACE_BYTES",
    "A file of conversations, and an image or audio file in a question": (
        "limits.MAX_CONVERSATIONS_FILE_BYTES limits.MAX_FRAME_BYTES"
    ),
    "Turns of one conversation, and of all": "limits.MAX_STEPS limits.MAX_FRAMES",
    "Tokens of all synthetic questions": "resources.synthetic_conversations.MAX_SYNTHETIC_TOKENS",
    "The header of a trace, or of a tar entry": "limits.MAX_HEADER_BYTES",
    "Entries of an archive": "limits.MAX_ARCHIVE_ENTRIES",
    "The index of a zip archive": "limits.MAX_ARCHIVE_INDEX_BYTES",
    "Levels of folders in an archive or a data set": "limits.MAX_FOLDER_DEPTH",
    "Rows and columns of a LEGO model": "resources.lego_tasks.MAX_ROWS resources.lego_tasks.MAX_COLUMNS",
    "An image or mask file": "limits.MAX_IMAGE_FILE_BYTES",
    "A file of labels, which is read whole": "limits.MAX_LABEL_FILE_BYTES",
    "Sources, and likewise targets": "resources.domains.MAX_DATA_SETS",
    "Domains": "resources.domains.MAX_DOMAINS",
    "Classes": "resources.data_sets.MAX_CLASSES",
    "A request or a reply": "wire.framing.MAX_MESSAGE_BYTES",
    "The headers of an HTTP message, and their number": (
        "wire.framing.MAX_HEAD_BYTES wire.framing.MAX_HEADERS"
    ),
    "A link's probe, each way": "wire.framing.MAX_PADDING_BYTES",
    "A stand-in's reply": "resources.footprint.MAX_REPLY_BYTES",
    "Any file but a trace in the store": "store.uploads.MAX_FILE_BYTES",
    "A page of metrics that the store reads, and a backend's": (
        "store.sources.MAX_PAGE_BYTES store.sources.MAX_BACKEND_PAGE_BYTES"
    ),
}


def table_rows(page):
    lines = (REPOSITORY / "docs/reference" / page).read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines if line.startswith("| ")]


def written(constant):
    module, _, name = constant.rpartition(".")
    roots = {"store": "cloudletbench_operator", "edgedroid": "cloudletbench_analysis"}
    package = roots.get(module.partition(".")[0], "cloudletbench")
    value = getattr(importlib.import_module(f"{package}.{module}"), name)
    if name == "MAX_DURATION":
        return f"{value / 86_400:g} days"
    if name in ("MAX_DELAY", "MAX_JITTER"):
        return f"{value:g} s"
    return format_size(value) if name.endswith("_BYTES") else f"{value:,.0f}"


def test_the_table_of_limits_equals_the_constants():
    stated = {what: re.split(" and | to ", limit) for _, what, limit in table_rows("limits.md")[1:]}
    assert stated == {what: list(map(written, constants.split())) for what, constants in LIMITS.items()}


def test_no_module_of_limits_has_one_that_the_table_lacks():
    declared = {
        f"{path.parent.name}.limits.{name}".removeprefix("cloudletbench.")
        for path in REPOSITORY.glob("core/cloudletbench/**/limits.py")
        for name in re.findall(r"^(MAX_\w+) =", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    assert declared and declared <= set(" ".join(LIMITS.values()).split())


@pytest.mark.parametrize(
    ("kind", "parse"),
    {
        "duration": parse_duration,
        "rate": parse_rate,
        "percentage": parse_percent,
        "quantity": parse_quantity,
    }.items(),
)
def test_the_spellings_of_units_are_taken_and_refused_as_stated(kind, parse):
    [(taken, refused)] = [row[1:] for row in table_rows("files.md") if row[0] == kind]
    assert all(parse(text.strip("`")) > 0 for text in taken.split(", "))
    for text in refused.split(", "):
        with pytest.raises(ValueError, match="write it like"):
            parse(text.strip("`"))
