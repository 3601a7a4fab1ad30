"""Writes docs/reference/resources.md from the pydantic models."""

from pathlib import Path

from cloudletbench.schema.reference import reference_page

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/resources.md"

if __name__ == "__main__":
    PAGE.write_text(reference_page(), encoding="utf-8")
