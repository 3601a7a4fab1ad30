"""Steps that the journeys through the page share."""

import contextlib

import yaml
from playwright.sync_api import expect

expect.set_options(timeout=120_000)

UNLABELLED = """() => [...document.querySelectorAll("input, select, button, a, summary, iframe, img")]
    .filter(e => !(e.labels?.length || e.ariaLabel || e.title || e.hasAttribute("alt")
        || (e.tagName != "SELECT" && e.textContent.trim())))
    .map(e => e.outerHTML)"""


@contextlib.contextmanager
def opened_page(browser, **options):
    """It fails on a script's error, and on a request to anything but loopback."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options) as context:
        page, complaints = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and complaints.append(said.text))
        own = ("http://127.0.0.1:", "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        yield page
        assert complaints == []


def open_with(page, served, name):
    page.goto(served.address)
    page.get_by_role("button", name=name, exact=True).click()


def go(page, step):
    assert page.evaluate(UNLABELLED) == []
    page.get_by_role("navigation").get_by_role("link", name=step).click()
    expect(page.locator("h1")).to_have_text(step)


def manifest(page):
    expect(page.get_by_text("No mistakes")).to_be_visible()
    go(page, "Manifest")
    return page.get_by_role("region", name="The manifest").text_content()


def specs(text):
    return {document["kind"]: document["spec"] for document in yaml.safe_load_all(text)}
