"""Files with one number a line: step ends and link traces."""

import pytest

from cloudletbench.errors import InputError
from cloudletbench.links.mahimahi import DeliveryTrace
from cloudletbench.traces.step_ends import read_step_ends


def step_ends(folder, content):
    (folder / "list.txt").write_bytes(content)
    return [float(end.removesuffix("s")) for end in read_step_ends(str(folder / "list.txt"))]


def link_times(folder, content):
    trace = DeliveryTrace(content, "list.txt")
    return [round(trace.time_of(chance) * 1000) for chance in range(trace.first_chance(1.251))][:3]


each_reader = pytest.mark.parametrize("read", [step_ends, link_times])


@each_reader
@pytest.mark.parametrize(
    "content",
    [
        "Zoé's drive\n5\n40\n1250\n".encode("cp1252"),
        b"Take 2\n\n5\n40\n1250\n",
        b"Take 2\ntime\n5 # at last\n\n40\n1250",
        b'sep=;\n"Take";;\n"5";;\n"40";;\n;;\n"1250";;\n',
        b"#NOTE!\n#,,\n5\n40\n1250",
        b"5,\r40,\r1250,\r",
        b"5.000000000000000000e+00\n4.000000000000000000e+01\n1.250000000000000000e+03\n",
        "5\r\n40\r\n1250\r\n".encode("utf-16-be"),
    ],
)
def test_every_form_gives_the_clean_files_result(read, content, tmp_path):
    assert read(tmp_path, content) == [5, 40, 1250]


@each_reader
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"about 5\n40\n", 1),
        (b"O5\n40\n", 1),
        (b"time\nNaN\n40\n", 2),
        (b"#N/A\n40\n", 1),
        (b"5\nlater\n40\n", 2),
        (b"5\n1,000\n", 2),
        (b"5\n1e99\n", 2),
    ],
)
def test_a_doubtful_line_is_not_passed_over(read, content, line, tmp_path):
    with pytest.raises(InputError, match=rf"list.txt(:|, line ){line}: "):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("read", "title"),
    [
        (step_ends, "Step durations"),
        (step_ends, "end_ms"),
        (step_ends, "End frame"),
        (link_times, "time (s)"),
        (link_times, "Rate in Mbps"),
    ],
)
def test_a_title_that_names_another_quantity_is_refused(read, title, tmp_path):
    with pytest.raises(InputError, match=r"list.txt(:|, line )1: "):
        read(tmp_path, f"{title}\n5\n40\n1250\n".encode())


@each_reader
@pytest.mark.parametrize("content", [b"step\n1\n2\n3\n", b"Step no.\n\n1\n2\n", b"index\n0\n1\n2\n"])
def test_a_column_that_numbers_the_rows_is_not_taken_for_times(read, content, tmp_path):
    with pytest.raises(InputError, match=r"list.txt(:|, line )1: "):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "expected"), [(b"Steps\n1\n5\n", [1, 5]), (b"Steps\n1\n", [1]), (b"time\n1\n2\n", [1, 2])]
)
def test_a_title_or_a_count_alone_raises_no_doubt(content, expected, tmp_path):
    assert step_ends(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("read", "content", "expected"),
    [
        (link_times, b"5,0\n40,00\n1250 ms\n", [5, 40, 1250]),
        (step_ends, b"#;end\n1;12,5\n#;\n2;31\n", [12.5, 31]),
        (step_ends, b"End\n12,5\n31 s\n", [12.5, 31]),
        (step_ends, b"Step ends\nstep;end\n1;12,5 s\n2;1.265,25\n", [12.5, 1265.25]),
    ],
)
def test_decimal_commas_are_read_where_they_can_be_nothing_else(read, content, expected, tmp_path):
    assert read(tmp_path, content) == expected
