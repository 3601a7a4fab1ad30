"""Tables as LaTeX. Whatever is in a cell is printed, and never run."""

import math
import re
from collections.abc import Iterator, Sequence

from cloudletbench.text.display import on_one_line
from cloudletbench_analysis.report.cells import Table

_PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}\n"
_COLUMNS, _LINES = 10, 45
"""What a page has room for. Further columns go below, in bands."""
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the end of a row, these would be its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{DAGGER}": r"\dag{}",
        "\N{EM DASH}": "---",
        "\N{HORIZONTAL ELLIPSIS}": r"\dots{}",
    }
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")


def to_latex(tables: Sequence[Table], name: str) -> bytes:
    """Floats for `\\input`, labelled tab:NAME-1 and so on. A remark is a caption. Empty without any."""
    floats = [(table.remark, body) for table in tables for body in _tabulars(table)]
    text = "".join(
        "\\begin{table*}[tp]\n\\centering\n"
        f"\\caption{{{escaped(caption)}}}\n\\label{{tab:{name}-{number}}}\n\\smallskip\n"
        f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{body}}}\n"
        "\\end{table*}\n"
        for number, (caption, body) in enumerate(floats, start=1)
    )
    return (text and _PREAMBLE + text).encode()


def escaped(text: str) -> str:
    return "{}".join(part.translate(_ESCAPES) for part in _LIGATURE.split(on_one_line(text)))


def _tabulars(table: Table) -> Iterator[str]:
    """The first column names the rows, and the others hold numbers."""
    headings = [heading.removeprefix("#") for heading in table.headings]
    rows = [[str(value) for _, value in row] for row in table.rows]
    columns = len(headings) - 1
    width = math.ceil(columns / math.ceil(columns / _COLUMNS))

    def line(cells: Sequence[str], start: int) -> str:
        return " & ".join(map(escaped, [cells[0], *cells[start : start + width]])) + " \\\\\n"

    bands = [
        f"{line(headings, start)}\\midrule\n" + "".join(line(row, start) for row in rows[top : top + _LINES])
        for top in range(0, len(rows), _LINES)
        for start in range(1, len(headings), width)
    ]
    at_once = max(_LINES // (len(rows) + 2), 1)
    for first in range(0, len(bands), at_once):
        body = "\\midrule\n".join(bands[first : first + at_once])
        yield f"\\begin{{tabular}}{{l{'r' * width}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}"
