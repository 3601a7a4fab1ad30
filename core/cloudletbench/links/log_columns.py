"""Finds the rows of a throughput log, and which of its columns hold what."""

import functools
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cloudletbench.links.log_times import DATE_AND_TIME, is_clock_time, time_unit_in
from cloudletbench.links.throughput import UNIT, unit_in
from cloudletbench.resources.link_conditions import TraceSource, Way
from cloudletbench.text.files import FileError, is_comment, may_be_mistyped_value, numbered_lines
from cloudletbench.text.tables import Header, Table, split_cells

NOT_RECORDED = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}

_SAMPLE_LINES = 300
_VALUE = re.compile(rf"[-+]?\.?[0-9][0-9.,']*([eE][-+]?[0-9]+)?\s?({UNIT}|m?s)?")
_ONE_RATE = re.compile(rf'"?[0-9][0-9.,]*(?<!,)\s?({UNIT})?"?')
_BEFORE_EMPTY_CELL = re.compile(r" *([0-9]+(?:[.,][0-9]+)?)[,;\t]+ *")
# Not those within "2 Mbit/s", "time (s)" or a date and time.
_SPACES = re.compile(rf"({DATE_AND_TIME}|[0-9] {UNIT})|(?<=\S)[ \t]++(?=[^\s(\[])")
_REMARK = re.compile(r"(?<=\S) +# .*")

_WAY_WORDS: dict[Way, set[str]] = {
    "uplink": {"ul", "up", "uplink", "upload", "upstream"},
    "downlink": {"dl", "down", "downlink", "download", "downstream"},
}
_RATE_WORDS = {"throughput", "goodput", "bandwidth", "bitrate", "capacity", "tput", "thpt", "bw"}
_BESIDE_RATE_WORDS = {"rate", "speed", "data", "bit", "link", "in", "avg", "mean", "tx", "rx"}.union(
    *_WAY_WORDS.values()
)
_TIME_NAMES = (
    r"(unix|epoch)?(timestamp|datetime|time)(stamp|utc|unix|epoch)?",
    r"t|ts|epoch|(elapsed|relative|start)(time)?|timeelapsed|",
    "date",
)


@dataclass(frozen=True)
class Log:
    table: Table
    """With the column rate and maybe time and unit, or else with bytes and milliseconds."""
    names: dict[str, str]
    """As the header spells them. Empty without one."""
    implied_unit: str | None = None
    has_bare_pairs: bool = False
    """Each row is a time and a rate, and nothing names them. Pensieve's traces are so."""
    may_have_decimal_commas: bool = False


def names_a_rate(name: str) -> bool:
    words = _words(name)
    is_plain = words <= _BESIDE_RATE_WORDS and words - {"speed", "in", "avg", "mean", "data", "bit", "link"}
    return bool(unit_in(name) or words & _RATE_WORDS or is_plain)


def open_log(text: str, name: str, source: TraceSource) -> Log:
    text = _REMARK.sub("", text)
    lines = _sample(text)
    separators = Counter(filter(None, (_separator(line) for _, line in lines if not is_comment(line))))
    separator = max(separators, key=separators.__getitem__, default=";")
    delimited = _tabbed(text) if separator == " " else text
    if log := _below_header(delimited, name, source, separator.replace(" ", "\t")):
        return log
    if separator in " \t":
        text, separator = _tabbed(text), "\t"
    return _without_header(text, name, source, separator)


def _sample(text: str) -> list[tuple[int, str]]:
    filled = ((number, line.strip("\n")) for number, line in numbered_lines(text) if line.strip(' \t\n,;|"'))
    return list(itertools.islice(filled, _SAMPLE_LINES))


def _tabbed(text: str) -> str:
    return _SPACES.sub(lambda match: match[1] or "\t", re.sub(r"^[ \t]+", "", text, flags=re.MULTILINE))


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell)) or is_clock_time(cell)


def _is_data(cell: str) -> bool:
    return _is_value(cell) or (bool(cell) and cell.lower() in NOT_RECORDED)


def _separator(line: str) -> str | None:
    """None for a line without values. A lone value has the one that leaves it whole."""
    spaced = split_cells(_tabbed(line), "\t")
    if len(spaced) > 1 and "\t" not in line and all(_is_value(c) and not c.endswith(",") for c in spaced):
        return " "
    for separator in "\t;|,":
        if len(cells := split_cells(line.rstrip(), separator)) > 1 and any(map(_is_value, cells)):
            return separator
    return ";" if _is_value(line.strip(' \t"')) else None


def _below_header(text: str, name: str, source: TraceSource, separator: str) -> Log | None:
    lines = _sample(text)
    for index, (number, line) in enumerate(lines):
        # numpy writes its header as a comment.
        names = split_cells(re.sub(r"^\s*#\s*(?=\w)", "", line), separator)
        if any(map(_is_data, names)) or not any(names_a_rate(n) or _is_chosen(n, source) for n in names):
            continue
        below = [pair for pair in lines[index + 1 :] if not is_comment(pair[1])]
        first = split_cells(below[0][1], separator) if below else []
        if len(first) == len(names) > 1 and any(map(_is_unit, first)) and not any(map(_is_value, first)):
            names = list(map(_with_unit, names, first))
            number, below = below[0][0], below[1:]
        if not (below and any(map(_is_data, split_cells(below[0][1], separator)))):
            continue
        if len(filled := list(filter(None, names))) == 1:
            if not (_is_chosen(filled[0], source) or _words(filled[0]) <= _RATE_WORDS | _BESIDE_RATE_WORDS):
                continue
            if len(names) == 1 and separator == ",":
                if not all(_ONE_RATE.fullmatch(row.strip()) for _, row in below[:2]):
                    continue
                separator = ";"  # They are decimal commas.
            elif len(names) == 1 and len(list(filter(None, split_cells(below[0][1], separator)))) > 1:
                continue
        elif is_comment(line) and len(split_cells(below[0][1], separator)) != len(names):
            continue
        places = _places(names, source, name, number)
        header = Header(number, separator, names, {column: [place] for column, place in places.items()})
        is_g_nettrack = {"operatorname", "networkmode"} <= set(map(_plain, names))
        return Log(
            Table(Path(name), text, header),
            {column: names[place] for column, place in places.items()},
            "kbit" if is_g_nettrack and _plain(names[places["rate"]]).endswith("lbitrate") else None,
        )
    return None


def _places(names: list[str], source: TraceSource, file: str, line: int) -> dict[str, int]:
    refusal = functools.partial(FileError, file, line)
    rates = [place for place, name in enumerate(names) if names_a_rate(name)]
    if source.column:
        chosen = [place for place, name in enumerate(names) if _is_chosen(name, source)]
        if len(chosen) != 1:
            raise refusal(f"trace.column must name one of its columns: {_listed(names)}")
    else:
        words = {place: _words(names[place]) for place in rates}
        ways = {p: {way for way, own in _WAY_WORDS.items() if own & words[p]} for p in rates}
        chosen = [p for p in rates if source.way in ways[p]] or [p for p in rates if not ways[p]]
        if len(chosen) != 1:
            candidates = _listed([names[place] for place in chosen or rates])
            cause = "several columns could be" if chosen else "no column is"
            raise refusal(f"{cause} the {source.way}'s rate; set trace.column to one of {candidates}")
    places = {"rate": chosen[0]}
    if units := [place for place, name in enumerate(names) if _plain(name) in ("unit", "units")]:
        places["unit"] = units[0]
    others = [p for p, name in enumerate(names) if name and p not in (*rates, *chosen, *units)]
    if source.interval is None and others:
        bare = {place: _plain(time_unit_in(names[place])[0]) for place in others}
        times = (place for pattern in _TIME_NAMES for place in others if re.fullmatch(pattern, bare[place]))
        if (time := next(times, None)) is None:
            raise refusal(
                "no column is named time; rename one, or set trace.interval to how long a row lasts"
            )
        places["time"] = time
    return places


def _without_header(text: str, name: str, source: TraceSource, separator: str) -> Log:
    sample = [(number, line) for number, line in _sample(text) if not is_comment(line)]
    lines = [(number, split_cells(line, separator)) for number, line in sample]
    titles = list(itertools.takewhile(lambda line: _is_title(line[1]), lines))
    if not (rows := lines[len(titles) :]):
        raise FileError(name, lines[0][0] if lines else None, "it has no rows of numbers")
    number, first = rows[0]
    usual = Counter(tuple(place for place, cell in enumerate(cells) if cell) for _, cells in rows)
    filled = list(max(usual, key=lambda places: (usual[places], len(places))))
    line, above = titles[-1] if titles else (number, [])
    if source.column or (separator != "\t" and 1 < len(filled) == len(list(filter(None, above)))):
        known = f" among {_listed(above)}" if above else ", since it has no header"
        raise FileError(
            name, line, f"no column of rates is found{known}; trace.column names it by its header"
        )
    if line == number - 1 and (title := " ".join(above).strip()) and may_be_mistyped_value(title):
        raise FileError(name, line, f"{title!r:.40} is no number; if it is a title, put # before it")
    places: dict[str, int] = {}
    if any(re.fullmatch(UNIT, cell) for _, cells in rows for cell in cells[filled[-1] : filled[-1] + 1]):
        places["unit"] = filled.pop()
    if len(filled) == 6 and _counts_bytes([cells for _, cells in rows], filled):
        places = {"bytes": filled[4], "milliseconds": filled[5]}
    elif 1 <= len(filled) <= 2:
        places |= dict(zip(("rate", "time"), reversed(filled), strict=False))
    else:
        raise FileError(
            name, number, "put a header above these columns, such as time,uplink_mbps,downlink_mbps"
        )
    names = [f"column {place}" for place in range(max(places.values()) + 1)]
    header = Header(number - 1, separator, names, {column: [place] for column, place in places.items()})
    is_pair = "time" in places
    if is_pair and separator == "\t":
        # Spaces leave no empty cell to show which of the two is missing.
        for at, row in itertools.islice(numbered_lines(text), number - 1, None):
            if "\t" not in row and _is_value(lone := row.strip()):
                raise FileError(name, at, f"{lone:.40} could be a time or a rate; write both on each line")
    if len(places) == 1 and not source.interval and _lacks_rates(sample[len(titles) :]):
        raise FileError(
            name,
            number,
            "its numbers rise like times, and the column after them is empty; if they are rates, set "
            "trace.interval to how long a row lasts",
        )
    return Log(
        Table(Path(name), text, header),
        {},
        has_bare_pairs=is_pair and len(places) == 2 and not unit_in(" ".join(first)),
        may_have_decimal_commas=is_pair and separator == "," and not any("." in "".join(c) for _, c in rows),
    )


def _counts_bytes(rows: list[list[str]], places: list[int]) -> bool:
    """Norway's and Ghent's logs: two times, a position, and bytes and milliseconds since the last row."""
    clock, since = places[1], places[5]
    long = (row for row in rows if len(row) > since)
    whole = [row for row in long if all(re.fullmatch("[0-9]{1,15}", row[p]) for p in (clock, since))]
    agree = sum(abs(int(b[clock]) - int(a[clock]) - int(b[since])) <= 2 for a, b in itertools.pairwise(whole))
    return 2 * agree >= len(rows)


def _lacks_rates(lines: list[tuple[int, str]]) -> bool:
    rows = [_BEFORE_EMPTY_CELL.fullmatch(line) for _, line in lines]
    numbers = [float(row[1].replace(",", ".")) for row in rows if row]
    return len(rows) == len(numbers) > 2 and all(a < b for a, b in itertools.pairwise(numbers))


def _is_title(cells: list[str]) -> bool:
    first = next(filter(None, cells), "")
    return first.lower() not in NOT_RECORDED and re.match(r"[^\W\d]", first) is not None


def _is_unit(cell: str) -> bool:
    bare = cell.strip("()[]")
    return bool(re.fullmatch(UNIT, bare)) or (bool(bare) and not time_unit_in(bare)[0])


def _with_unit(name: str, below: str) -> str:
    has_unit = unit_in(name) or time_unit_in(name)[1]
    return f"{name} ({below.strip('()[]')})" if _is_unit(below) and not has_unit else name


def _is_chosen(name: str, source: TraceSource) -> bool:
    return source.column is not None and bool(name) and _plain(name) == _plain(source.column)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _words(name: str) -> set[str]:
    """Without its unit."""
    bare = name.replace(unit_in(name) or " ", " ")
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[UD]L)(?=[A-Z][a-z])", " ", bare)
    return set(re.findall(r"[^\W\d_]+", spaced.lower()))


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name:.40}" for name in list(filter(None, names))[:30])
