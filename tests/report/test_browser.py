import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cloudletbench.results.runs import Conclusion
from cloudletbench_analysis.report.html import write_report
from tests.analysis.folders import Results
from tests.report.studies import HOSTILE, end, with_points
from tests.support import unavailable

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
CLIPPED_LABELS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1
        || own.top < frame.top - 2 || own.bottom > frame.bottom + 2;
}).map(text => text.textContent)"""
FOLDED_AWAY = "[...document.querySelectorAll('section')].filter(each => !each.checkVisibility()).length"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


def check(browser, report, figures):
    with browser.new_page(offline=True) as page:
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("h1").bounding_box()["y"] < 100
        assert page.locator("script").count() == 0
        assert page.locator("figure svg").count() == figures
        assert page.locator("figure svg:visible").count() == 1
        page.emulate_media(media="print")
        assert page.evaluate(FOLDED_AWAY) == 0
        page.emulate_media(media="screen")
        page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        for number, drawing in enumerate(page.locator("figure svg").all()):
            box = drawing.bounding_box()
            assert drawing.is_visible() and box["width"] > (800 if number else 650) and box["height"] > 120
        assert page.evaluate(CLIPPED_LABELS) == []
        for link in page.locator("a").all():
            assert page.locator(link.get_attribute("href")).count() == 1
        for width in (1280, 768, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert complaints == []
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        return page.locator("h1").inner_text()


def test_a_sweep(browser, papers, source):
    assert check(browser, papers / "report.html", figures=8) == source.summary.answer


def test_the_first_screen_needs_no_scrolling_and_links_open_folds_without_scripts(browser, papers):
    with browser.new_page(viewport={"width": 1280, "height": 800}, java_script_enabled=False) as page:
        page.goto((papers / "report.html").as_uri())
        for part in (".cards", "header .callout.bad", ".findings", "header figure", ".conditions"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= 800
        assert not page.locator("#validity").is_visible()
        page.get_by_role("link", name="See why.").click()
        expect(page.locator("#validity")).to_be_in_viewport()


def test_a_search(browser, search):
    assert "3 users" in check(browser, search / "report.html", figures=6)


def test_a_failure_merged_with_long_names(browser, source, tmp_path):
    failed = Results(tmp_path / ("long" * 50))
    end(failed, Conclusion(phase="Failed", reason="BackendFailed", message=f"{HOSTILE} {'x' * 5000}"))
    changes = [{"parameters": {"backend.image": f"{'W' * 90}{n}"}} for n in range(8)]
    write_report([failed.folder, with_points(source, changes)], tmp_path / "merged.html")
    assert check(browser, tmp_path / "merged.html", figures=8) == "Of 2 experiments, none met its objective."
