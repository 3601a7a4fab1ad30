import re
import runpy
import subprocess
import sys

import pytest

from tests.support import REPOSITORY

README = REPOSITORY / "README.md"
DOCS = REPOSITORY / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        repeats = (f"{slug}-{number}" for number in range(1, 100))
        found.append(next(name for name in (slug, *repeats) if name not in found))
    return found


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def broken_links(page):
    for link in dict.fromkeys(links(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n```\n# Code\n```\n[1](#a-b-c) [2](#code) [3](other.md) [4](page.md#a-b-c)")

    assert list(broken_links(page)) == ["#code", "other.md"]


def test_the_readme_leads_to_the_index_and_that_to_every_page():
    pages = {page.relative_to(DOCS).as_posix() for page in PAGES[1:]}

    assert "docs/index.md" in links(README)
    assert pages - set(links(DOCS / "index.md")) == {"index.md"}


def test_the_site_builds_without_a_warning(tmp_path):
    """MkDocs warns of a page that its nav lacks, and of a link or an anchor that leads nowhere."""
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]

    done = subprocess.run(build, cwd=REPOSITORY, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert 'href="reference/method.html' in (tmp_path / "CHANGELOG.html").read_text()
    for page in tmp_path.rglob("*.html"):
        # GitHub draws a table or a list right below a paragraph, and MkDocs does not.
        paragraphs = "\n".join(re.findall(r"<p>(.*?)</p>", page.read_text(), re.DOTALL))
        assert re.findall(r"^ *(?:\|-|- |```).*", paragraphs, re.MULTILINE) == [], page.name


def test_the_reference_of_the_command_line_is_current():
    page = runpy.run_path(str(REPOSITORY / "hack/generate_cli.py"))["page"]()

    assert page == (DOCS / "reference/cli.md").read_text(encoding="utf-8"), "run `make generate`"


def test_every_benchmark_is_listed():
    listed = re.findall(r"^\| `(\w+)`", (DOCS / "reference/benchmarks.md").read_text(), re.MULTILINE)

    assert set(listed) == {script.stem for script in REPOSITORY.glob("benchmarks/[!_]*.py")}


def test_the_map_of_the_source_has_every_package_and_no_other():
    mapped, root = set(), None
    for cell in re.findall(r"^\| (`.*?`) \|", (DOCS / "reference/architecture.md").read_text(), re.MULTILINE):
        parent, _, names = cell.replace("`", "").rpartition("/")
        root = root if parent == "…" else parent
        mapped |= {f"{root}/{name}" for name in names.split(", ") if root and name}
    packages = REPOSITORY.glob("*/cloudletbench*/*/__init__.py")

    assert mapped == {path.parent.relative_to(REPOSITORY).as_posix() for path in packages}
