"""Reads the files and the commands out of a page of the manual."""

import re
from pathlib import Path

from tests.support import REPOSITORY

GUIDES = REPOSITORY / "docs/guides"


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def saved_files(page: Path) -> dict[str, str]:
    """By name, those that the page tells its reader to save."""
    return dict(re.findall(r"ave\s+this\s+as\s+`(\S+)`[^`]*```\w+\n(.*?)```", page.read_text(), re.DOTALL))
