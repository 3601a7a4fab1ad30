"""Tables as people and spreadsheets save them, through the reader of `users fit`."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.users.fitting import Participant, read_participants

HEADER = "run_id,ttf,exec_time\n"
CLEAN = HEADER + "Zoé Berg,0.5,1204.5\nZoé Berg,1.25,3\nBo,2,4.75\n"
PEOPLE = [Participant(None, [1204.5, 3], [0.5, 1.25]), Participant(None, [4.75], [2])]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "a Windows code page": CLEAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "joined by cat": "\ufeff" + CLEAN.replace("Bo,", f"\ufeff{HEADER}Bo,"),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "titles and empty rows": 'Study 2, "pilot\n# by Bo\n,,\n' + CLEAN.replace("Bo,", "\n,,\n# later\nBo,"),
    "numpy's header": "# " + CLEAN,
    "a comment that names the columns": "# run_id,ttf,exec_time\n" + EUROPEAN,
    "and one below the header": CLEAN.replace(HEADER, HEADER + "# run_id,exec_time,ttf\n"),
    "a column named #": "#;" + EUROPEAN.rstrip().replace("\n", "\n1;"),
    "names as words": CLEAN.replace(HEADER, "Participant, Time to feedback (s), Exec time [s]\n"),
    "a note of two lines": CLEAN.replace("time\n", "time,note\n").replace("3\n", '3,"slow,\nthen quick"\n'),
    "units in cells": CLEAN.replace("0.5,", "500 ms,").replace("4.75", "4.75s").replace("1204.5", "20:04.5"),
    "quoted decimal commas": HEADER + 'Zoé Berg,"0,5","1204,5"\nZoé Berg,"1,250",3\nBo,2,"4,75"\n',
    "commas for thousands": CLEAN.replace("1204.5", '"1,204.5"'),
    "points for thousands": EUROPEAN.replace("1204,5", "1.204,5"),
    "spaces for thousands": EUROPEAN.replace("1204,5", "1\xa0204,5"),
    "one name in two encodings": CLEAN.replace("Zoé Berg", "Zoe\u0301\xa0Berg", 1),
}


def read(folder, content):
    (folder / "steps.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_participants(folder / "steps.csv")


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_files_result(form, tmp_path):
    assert read(tmp_path, SAVED[form]) == PEOPLE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1204.5", '"1,204"'), ":2: '1,204' may have decimals or thousands"),
        (EUROPEAN.replace("1204,5", "1.204"), ":2: '1.204' may have decimals or thousands"),
        (HEADER + 'Bo,1,"1,204"\n', ":2: '1,204' may have decimals or thousands"),
        (CLEAN + "Total,3.75,1212.25\n", ":5: a row of totals"),
        (
            'run_id,ttf,exec_time,note\nBo,1,2,"5 inch\nBo,1,3,\nBo,1,4,\n',
            ":2: a quotation mark here is not closed",
        ),
        ("run_id,ttf,exec_time,\nBo,1,2,5,\n", ":2: it has more cells than the header"),
        ("ttf,run_id,exec_time\n#DIV/0!,Bo,2\n", ":2: ttf is '#DIV/0!'"),
        ("run_id,ttf,exec_time,TTF\nBo,1,2,3\n", ":1: several columns are named ttf"),
        ("run_id,ttf (ms),exec_time\nBo,500,2\n", ":1: it lacks the column ttf"),
        (CLEAN + "Bo,1", ":5: exec_time is ''"),
        (b"PK\x03\x04\x14\x00\x06\x00", "if it is a workbook, save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_unclear_is_refused_with_its_line(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


SECONDS = st.integers(0, 360_000).map(lambda hundredths: hundredths / 100)


@given(
    steps=st.lists(st.tuples(SECONDS, SECONDS), min_size=1, max_size=4),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    titles=st.lists(st.sampled_from([[], ["Étude 2"], ["Exported", "1,5; 2"], [""] * 3]), max_size=3),
)
def test_what_a_spreadsheet_writes_is_read_back(
    tmp_path_factory, steps, order, separator, mark, quoting, line_end, encoding, titles
):
    rows = [
        HEADER.strip().split(","),
        *(["Bo", *(str(n).replace(".", mark) for n in step)] for step in steps),
    ]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*titles, *([row[place] for place in order] for row in rows)])
    delays, work = map(list, zip(*steps, strict=True))
    people = read(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding))
    assert people == [Participant(None, work, delays)]
