import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench import units
from cloudletbench.resources.quantities import parse_cpu_set, parse_quantity
from cloudletbench.units import parse_duration, parse_percent, parse_rate


@pytest.mark.parametrize(
    ("parse", "value", "spellings"),
    [
        (
            parse_duration,
            0.02,
            ["20ms", "20 ms", "20\xa0ms", ".02s", "20000us", "20000\u00b5s", "20000\u03bcs"],
        ),
        (parse_duration, 90, ["90s", "90 sec", "1.5m", "1.5 min", "1m30s", "0h1m30s", "0.025h"]),
        (parse_rate, 50e6, ["50Mbit", "50 Mbps", "50mbit", "50 Mbit/s", "50Mb/s", "0.05Gbit", "50000kbit"]),
        (parse_duration, 0.02, ["20 msec", "20 milliseconds", "20000 usec", "0.02 secs"]),
        (parse_duration, 5400, ["1h30m", "1 h 30 min", "1hr 30mins", "1.5 hours", "90 minutes", "1h0m1800s"]),
        (parse_rate, 50e6, ["50MBit/s", "50 Mbits/sec", "50 Mbits", "50000 Kbps", "50000000 bits/s"]),
        (parse_percent, 0.001, ["0.1%", ".1 %", "0.1 percent"]),
        (units.parse_seconds, 65.5, ["65.5", "6.55E+01", "65500 ms", "1:05.5", "00:01:05,500", "1m5.5s"]),
        (parse_quantity, 2, [2, "2", "2000m", "0.002k"]),
        (parse_quantity, 2**32, ["4Gi", "4096Mi"]),
        (parse_cpu_set, {0, 1, 2, 6}, ["0-2,6", "6, 0-1, 2"]),
    ],
)
def test_usual_spellings_mean_the_same(parse, value, spellings):
    assert [parse(spelling) for spelling in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parse_duration, "20", "needs a unit"),
        (parse_duration, "1,500s", "comma"),
        (parse_duration, "1m30", "is not a duration"),
        (parse_duration, "1s\n", "is not a duration"),
        (parse_duration, "9000h", "more than a year"),
        (parse_duration, "2M", "in lower case"),
        (parse_duration, "1e3ms", "is not a duration"),
        (units.parse_seconds, "1e999", "is not a duration"),
        (units.parse_seconds, "nan", "is not a duration"),
        (parse_rate, "50mbps", "bytes or bits"),
        (parse_rate, "50 MBps", "bytes or bits"),
        (parse_rate, "50 Mb", "is not a rate"),
        (parse_rate, "0.1bit", "more than zero"),
        (parse_percent, 0.01, "needs a unit"),
        (parse_cpu_set, "3-1", "not a list of cores"),
    ],
)
def test_doubtful_spellings_are_refused(parse, text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("name", "parse", "write"),
    [
        ("duration", parse_duration, units.format_duration),
        ("rate", parse_rate, units.format_rate),
        ("percentage", parse_percent, units.format_percent),
    ],
)
@given(data=st.data())
def test_what_was_parsed_survives_being_stored(name, parse, write, data):
    [pattern] = [pattern for pattern, known_as in units.PATTERN_NAMES.items() if known_as == name]
    text = data.draw(st.from_regex(pattern, fullmatch=True))
    try:
        value = parse(text)
    except ValueError as error:
        assert "more than" in str(error)
    else:
        assert parse(write(value)) == value
