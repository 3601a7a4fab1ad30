"""Lets MkDocs build pages that are written to be read in the repository too.

Such pages link to files outside docs/, which the site lacks. The changelog becomes a page of the site, and
any other such link becomes its text. tests/firsthour/test_manual.py checks that the files exist.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

CHANGELOG = "CHANGELOG.md"
_CODE_OR_LINK = re.compile(r"(?s:^ *```.*?^ *```)|\[([^][]*)\]\(([^)#:\s]+)(#[^)\s]*)?\)", re.MULTILINE)


def on_files(files: Files, config: MkDocsConfig) -> None:
    source = Path(config.docs_dir).parent / CHANGELOG
    files.append(File.generated(config, CHANGELOG, abs_src_path=str(source)))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    in_site = posixpath.dirname(page.file.src_uri)
    in_repository = "" if page.file.src_uri == CHANGELOG else posixpath.join("docs", in_site)

    def for_the_site(link: re.Match[str]) -> str:
        text, path, anchor = link.groups("")
        if not path:
            return link[0]
        target = posixpath.normpath(posixpath.join(in_repository, path))
        if target != CHANGELOG and not target.startswith("docs/"):
            return text
        return f"[{text}]({posixpath.relpath(target.removeprefix('docs/'), in_site or '.')}{anchor})"

    return _CODE_OR_LINK.sub(for_the_site, markdown)
