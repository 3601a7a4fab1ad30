"""docs/reference/architecture.md names what exists."""

import re

from tests.support import REPOSITORY

PAGE = (REPOSITORY / "docs/reference/architecture.md").read_text(encoding="utf-8")


def files_named(ending):
    return [*REPOSITORY.glob(ending), *REPOSITORY.glob(f"*/cloudletbench*/{ending}")]


def test_every_file_exists():
    named = re.findall(r"`([\w/]+\.(?:py|html))`", PAGE)

    assert len(named) > 30 and [name for name in named if not files_named(name)] == []


def test_every_name_is_defined_in_its_file():
    def defines(path, name):
        return re.search(rf"^(def |class )?{name}\b", path.read_text(encoding="utf-8"), re.MULTILINE)

    named = re.findall(r"`(\w+)` in `([\w/]+\.py)`", PAGE)

    assert len(named) > 10
    assert [name for name, file in named if not any(defines(path, name) for path in files_named(file))] == []
