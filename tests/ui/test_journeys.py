"""From the first page to a result, in Chromium, with real runs."""

import json
import shlex
import signal
import sys

from playwright.sync_api import expect

from tests.firsthour.test_own_service import SERVICE
from tests.local.lab import Lab
from tests.report.test_browser import browser as browser
from tests.support_cli import invoke
from tests.traces.recordings import write_video
from tests.ui.pages import go, manifest, open_with, opened_page, specs
from tests.ui.served import serve

BRIGHTNESS = "e => Number(getComputedStyle(e).backgroundColor.match(/\\d+/)[0])"


def test_from_a_service_and_a_video_to_a_capacity(browser, tmp_path, monkeypatch):
    root = tmp_path / "work"
    with serve(root) as served, opened_page(browser, color_scheme="dark") as page:
        (root / "my service.py").write_text(SERVICE)
        page.goto(served.address)
        assert page.locator("body").evaluate(BRIGHTNESS) < 50
        page.get_by_label("Command or address").fill(shlex.join([sys.executable, "my service.py"]))
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose…").click()
        chooser.value.set_files(write_video(tmp_path / "IMG 1.mp4"))
        page.get_by_label("Path").fill("/scan")
        page.get_by_role("button", name="Send one frame").click()
        reply = page.get_by_role("status", name="The reply")
        expect(reply).to_contain_text('{"size": "<b>640x480</b>"}')
        expect(reply.get_by_role("img", name="The frame that was sent")).to_be_visible()

        page.get_by_role("button", name="Build the capacity search").click()
        expect(page.get_by_role("img", name="The camera at 0.0 s")).to_be_visible()
        page.get_by_label("Frame size").fill("")
        page.get_by_label("Time between frames").fill("")
        go(page, "Settings")
        expect(page.get_by_label("Command", exact=True)).to_have_value(f"{sys.executable} 'my service.py'")
        page.get_by_label("Most users to try").fill("1")
        page.get_by_label("Length of a run").fill("5s")
        page.get_by_label("Answer within").fill("2s")
        page.get_by_label("Max runs").fill("1")
        text = manifest(page)
        assert specs(text)["UserPopulation"].keys() == {"users", "model", "link"}
        expect(page.get_by_role("list", name="Files to bring along").locator("li")).to_have_text(
            ["IMG 1.mp4", "my service.py"]
        )
        expect(page.get_by_label("Commands")).to_have_count(0)
        page.get_by_role("button", name="Save in the folder").click()
        _, *validate = shlex.split(page.get_by_label("Commands").text_content().splitlines()[0])
        monkeypatch.chdir(root)
        assert (invoke(*validate).exit_code, (root / validate[-1]).read_text()) == (0, text)

        go(page, "Run")
        expect(page.get_by_text("It takes 1 run, about")).to_be_visible()
        page.get_by_role("button", name="Start own-service").click()
        expect(page.get_by_role("button", name="Open the report")).to_be_visible()
        expect(page.get_by_role("region", name="This run")).to_contain_text("1 user")
        expect(page.get_by_role("img", name="Round trip").locator("canvas")).to_be_visible()
    (summary,) = root.glob("results/*/summary.json")
    assert json.loads(summary.read_text())["capacity"]["users"] == 1


def test_a_cancelled_run_resumes_after_a_restart_but_not_with_edits(browser, tmp_path):
    root = tmp_path / "work"
    root.mkdir()
    (root / "link.txt").write_text("1\n")
    Lab(root).write(duration="5m", shaping="model", population={"link": {"trace": {"path": "link.txt"}}})

    def cancel(page, attempt):
        expect(page.locator(".counters")).to_contain_text(attempt)
        page.get_by_role("button", name="Cancel the run").click()
        expect(page.get_by_role("region", name="This run").locator("h2 .badge")).to_have_text("cancelled")

    with opened_page(browser) as page:
        with serve(root) as served:
            open_with(page, served, "lab.yaml")
            go(page, "Run")
            page.get_by_role("button", name="Start lab").click()
            cancel(page, "Users active")
            go(page, "Build")
            page.get_by_label("Number of users").fill("7")
            go(page, "Run")
            page.get_by_role("button", name="Resume", exact=True).click()
            warning = page.get_by_role("alert").filter(has_text="Your edits need a new run")
            expect(warning.locator("li")).to_have_text(["UserPopulation lab: spec.users was 2, and is 7"])
            assert served.ask("run")["stage"] == "ended"
            warning.get_by_role("button", name="Resume without the edits").click()
            cancel(page, "of 2")
            served.end(signal.SIGINT)
        with serve(root) as served:
            page.goto(served.address)
            page.get_by_role("button", name="Resume: results/lab-").click()
            expect(page.locator("h1")).to_have_text("Run")
            expect(page.locator(".counters")).to_contain_text("1, attempt 3")
