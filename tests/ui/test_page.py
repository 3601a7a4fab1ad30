"""The flows, in Chromium."""

import json
import re
import shutil
import signal

import pytest
import yaml
from playwright.sync_api import expect

from cloudletbench_cli.examples import example_files
from tests.device import studies
from tests.domains.sets import class_folders
from tests.local.lab import Lab
from tests.report.studies import HOSTILE, study
from tests.report.test_browser import browser as browser
from tests.traces.talks import asks, says, write_talks
from tests.ui.pages import UNLABELLED, go, manifest, open_with, opened_page, specs
from tests.ui.served import is_alive, serve

HAS_VISIBLE_FOCUS = "e => e === document.activeElement && getComputedStyle(e).outlineStyle != 'none'"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("page") / "work"


@pytest.fixture(scope="module")
def served(root):
    with serve(root) as served:
        yield served


@pytest.fixture
def page(browser):
    with opened_page(browser) as page:
        yield page


def test_conversations_are_previewed_as_text(page, served, root):
    write_talks(root / "talks.jsonl", [says("Hello."), asks(HOSTILE[:60]), says("No.")])
    talks = {"path": "talks.jsonl", "camera": {"rendered": {"stepDuration": "0.2s"}}}
    documents = list(yaml.safe_load_all(example_files()["assistant"].read_text()))
    documents[0]["spec"] = {"conversations": talks}
    (root / "talks.yaml").write_text(yaml.safe_dump_all(documents))
    open_with(page, served, "talks.yaml")
    preview = page.get_by_role("region", name="Preview")
    expect(preview.locator("dd")).to_have_text([HOSTILE[:60], "No."])
    expect(preview).to_contain_text("Replies to no question are left out")
    expect(preview.get_by_role("img").first).to_have_accessible_name("The camera at 0.0 s")
    assert specs(manifest(page))["TraceSet"] == {"conversations": talks}


def test_a_data_set_is_chosen_from_the_catalogue(page, served, root):
    class_folders(root / "data/stl10", ["car", "cat"])
    documents = list(yaml.safe_load_all(example_files()["vision-classification"].read_text()))
    mine = [{"name": "mine", "path": "data/stl10"}]
    documents[0]["spec"] = {
        "domains": {"task": "classification", "sources": mine, "targets": [{"dataset": "stl10"}]}
    }
    (root / "named.yaml").write_text(yaml.safe_dump_all(documents))
    open_with(page, served, "named.yaml")
    item = page.get_by_role("listitem").filter(has=page.locator("strong", has_text="mine"))
    item.locator("summary").first.click()
    item.get_by_label("From the catalogue").select_option("stl10")
    item.get_by_label("Where it is").select_option("In the catalogue's usual folder")
    expect(page.get_by_role("article", name="1. stl10").locator(".shared")).to_have_text(["car", "cat"])
    assert specs(manifest(page))["TraceSet"]["domains"]["sources"] == [{"name": "mine", "dataset": "stl10"}]


def test_building_domains_and_their_settings(page, served, root):
    open_with(page, served, "vision-classification")
    page.get_by_label("Classes in the new domains").select_option("universal")
    # Both in one task, as on a busy machine: what was opened must outlast the drawing.
    remove = page.get_by_role("button", name="Remove noise").element_handle()
    day = page.locator("summary", has_text="day").first
    day.evaluate("(summary, remove) => { summary.click(); remove.click(); }", remove)
    expect(page.locator("details[open] > summary", has_text="day")).to_be_visible()
    page.get_by_role("button", name="Move haze up").click()
    for name, classes in (
        ("day", "circle, square, cross"),
        ("haze", "circle, star"),
        ("dusk", "square, cross, bar"),
    ):
        item = page.get_by_role("listitem").filter(has=page.locator("strong", has_text=name))
        if name != "day":
            item.locator("summary").first.click()
        item.get_by_label("Classes", exact=True).fill(classes)
    haze = page.get_by_role("article", name="1. haze")
    expect(haze.locator(".unknown")).to_have_text(["star"])
    expect(haze.locator(".shared")).to_have_text(["circle"])
    expect(haze.locator(".missing")).to_have_text(["cross", "square"])
    assert haze.get_by_role("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [112] * 6

    page.get_by_label("How long each domain lasts").fill("2s")

    go(page, "Settings")
    page.get_by_role("checkbox", name="Quantise it").check()
    page.get_by_role("checkbox", name="Quantise it").uncheck()
    page.get_by_role("checkbox", name="Prune it").check()
    ratio = page.get_by_label("Ratio", exact=True)
    ratio.fill("30")
    expect(ratio).to_have_attribute("aria-invalid", "true")
    expect(ratio).to_have_accessible_description(re.compile("'30' needs a unit"))
    page.reload()
    expect(ratio).to_have_value("30")
    go(page, "Manifest")
    page.get_by_role("button", name="Experiment spec.backend.vision.compression.pruning.ratio").click()
    expect(ratio).to_be_focused()
    ratio.fill("30%")
    adapting = page.get_by_role("region", name="How does it adapt?")
    expect(adapting.get_by_label("Method", exact=True)).to_have_accessible_description("The sweep sets this.")
    page.get_by_role("checkbox", name="Compare settings").uncheck()
    adapting.get_by_label("Method", exact=True).select_option("eata")
    adapting.get_by_text("More").click()
    page.get_by_role("checkbox", name="Parameters", exact=True).check()
    page.get_by_text("Learning rate,").or_(page.get_by_text(", Learning rate")).first.click()
    rate = page.get_by_label("Learning rate", exact=True)
    rate.fill("-1")
    expect(rate).to_have_accessible_description(re.compile("must be greater than 0"))
    rate.fill("1e-2")
    page.get_by_role("checkbox", name="Tune its parameters first").check()
    page.get_by_text("The TraceSet's name").click()
    page.locator("details").get_by_role("textbox", name="Name", exact=True).fill("shapes")

    text = manifest(page)
    domains, experiment = specs(text)["TraceSet"]["domains"], specs(text)["Experiment"]
    assert ([target["name"] for target in domains["targets"]], domains["period"]) == (["haze", "dusk"], "2s")
    method = {"name": "eata", "parameters": {"learningRate": 0.01}}
    vision = {"compression": {"pruning": {"ratio": "30%"}}, "method": method, "search": {}}
    assert experiment == {"traceSet": "shapes", "backend": {"app": "vision", "vision": vision}}
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == text
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_text() == text
    page.get_by_role("button", name="Save in the folder").click()
    expect(page.get_by_text("Saved as vision-classification.yaml.")).to_be_visible()
    assert (root / "vision-classification.yaml").read_text() == text

    go(page, "Build")
    page.get_by_role("checkbox", name="Users stream the domains").check()
    expect(page.get_by_label("Number of users")).to_be_visible()
    for width in (768, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_faulty_manifest_opens_and_can_be_mended(page, served, root):
    documents = list(yaml.safe_load_all(example_files()["demo"].read_text()))
    documents[0]["spec"] = {"recording": {"path": "../elsewhere"}}
    documents[1]["spec"] |= {HOSTILE: 1, "link": "lte"}
    (root / "faulty.yaml").write_text(yaml.safe_dump_all(documents))
    open_with(page, served, "faulty.yaml")
    expect(page.get_by_label("Video or folder")).to_have_accessible_description(
        re.compile("../elsewhere leads outside")
    )
    go(page, "Settings")
    page.get_by_role("button", name="Go to the first").click()
    page.get_by_label("Frames or questions").select_option("rendered")
    expect(page.get_by_text("2 mistakes")).to_be_visible()
    for wrong in page.locator("[aria-invalid]").element_handles():
        wrong.fill("")
    assert (
        specs(manifest(page))["UserPopulation"]
        == specs(example_files()["demo"].read_text())["UserPopulation"]
    )

    go(page, "Build")
    page.on("dialog", lambda dialog: dialog.dismiss())
    open_with(page, served, "people")
    go(page, "Build")
    expect(page.get_by_text("Started from faulty.yaml")).to_be_visible()


def test_a_site_keeps_its_pools_and_its_groups_follow_a_renaming(page, served):
    example = specs(example_files()["site"].read_text())
    open_with(page, served, "site")
    for name in ("site-task", "site-yard"):
        expect(page.get_by_role("region", name=f"Preview: {name}").get_by_role("img").first).to_be_visible()
    expect(page.get_by_role("checkbox", name="Users stream the domains")).to_have_count(0)
    go(page, "Settings")
    service = page.get_by_label("Service", exact=True).first
    expect(service.locator("option:checked")).to_have_text("Each pool has its own")
    for choice in ("command", "Each pool has its own"):
        service.select_option(choice)
    card = page.locator("details", has_text="The TraceSet's name (site-yard)")
    card.locator("summary").first.click()
    name = card.get_by_role("textbox", name="Name", exact=True)
    name.fill("")
    name.press_sequentially("site-task2")  # On the way, it has the other's name.
    example["UserPopulation"]["groups"][1]["traceSet"] = "site-task2"
    assert specs(manifest(page)) == example


def test_ones_own_bound_replaces_a_published_one(page, served):
    open_with(page, served, "demo")
    go(page, "Settings")
    kind, bound = page.get_by_label("Kind of application"), page.get_by_label("Answer within")
    bound.fill("1s")
    kind.select_option("face")
    expect(bound).to_have_value("")
    bound.fill("250ms")
    expect(kind).to_have_value("")
    assert specs(manifest(page))["Experiment"]["objective"] == {"flawless": "250ms"}


def test_numbered_classes_need_no_quotes(page, served, root):
    class_folders(root / "digits", ["0", "1", "2", "3"])
    documents = list(yaml.safe_load_all(example_files()["vision-classification"].read_text()))
    sets = {role: [{"name": role, "path": "digits"}] for role in ("sources", "targets")}
    documents[0]["spec"] = {"domains": {"task": "classification", "shift": "partial", **sets}}
    (root / "digits.yaml").write_text(yaml.safe_dump_all(documents))
    open_with(page, served, "digits.yaml")
    expect(page.get_by_role("region", name="Preview")).to_contain_text(
        "needs source classes that a target lacks"
    )
    item = page.get_by_role("listitem").filter(has=page.locator("strong", has_text="targets"))
    item.locator("summary").first.click()
    classes = item.get_by_label("Classes", exact=True)
    classes.fill("0, 1, 7")
    expect(classes).to_have_accessible_description(re.compile("no image has the class 7"))
    classes.fill("0, 1, 2")
    expect(page.get_by_role("article", name="1. targets").locator(".shared")).to_have_text(["0", "1", "2"])
    assert specs(manifest(page))["TraceSet"]["domains"]["targets"][0]["classes"] == ["0", "1", "2"]


UNREACHED = """async (documents) => {
    const { startFrom } = await import("/static/draft.js");
    const { buildStep, settingsStep } = await import("/static/editing.js");
    const leaving = new AbortController();
    startFrom("test", { documents, folder: "." });
    const forms = document.createElement("div");
    forms.append(...[buildStep, settingsStep].flatMap((step) => step(leaving.signal)).flat().filter(Boolean));
    leaving.abort();
    const ids = [...forms.querySelectorAll("input, select")].map(({ id }) => decodeURIComponent(id));
    const unreached = (value, id) =>
        typeof value == "object" && !forms.querySelector(`input[type=text][id="${id}"]`)
            ? Object.entries(value).flatMap(([key, inner]) => unreached(inner, `${id}.${key}`))
            : ids.filter((one) => one == id).length == 1 ? [] : [id];
    return documents.flatMap(({ spec }, index) => unreached(spec, `field-${index}.spec`));
}"""


def test_every_setting_of_every_example_has_one_control(page, served):
    page.route(re.compile("/api/(check|preview|contents)"), lambda route: route.abort())
    page.goto(served.address)
    for name, path in example_files().items():
        documents = list(yaml.safe_load_all(path.read_text()))
        unreached = {field.partition(".spec.")[2] for field in page.evaluate(UNREACHED, documents)}
        assert unreached <= {"traceSet", "population"}, name  # They follow the documents' names.


def reach(page, target):
    """With the Tab key alone."""
    expect(target).to_be_visible()
    element = target.element_handle()
    key = (
        "Tab"
        if element.evaluate("e => e.compareDocumentPosition(document.activeElement) & 2")
        else "Shift+Tab"
    )
    for _ in range(80):
        if element.evaluate(HAS_VISIBLE_FOCUS):
            return page.keyboard
        page.keyboard.press(key)
    raise AssertionError(f"Tab does not reach {target}")


def test_browsing_reporting_and_comparing(page, served, root):
    for name, rtt in (("quick", 0.04), ("slow", 0.9)):
        study(root / name, rtt, repetitions=3)
    studies.write_results(root / "device", studies.setup_of(), lambda run: studies.made_up(run, [0.6]))
    shutil.copytree(root / "device", root / "<img src=x>")
    spy = "<h1>Mine</h1><script>document.querySelector('h1').textContent = top.location.search</script>"
    (root / "<img src=x>" / "report.html").write_text(spy)
    page.goto(f"{served.address}#results")

    reach(page, page.get_by_role("button", name="Report: <img src=x>")).press("Enter")
    expect(page.frame_locator("iframe").locator("h1")).to_have_text("Mine")
    with page.context.expect_page() as tab:
        page.get_by_role("link", name="Open in a new tab").click()
    expect(tab.value.locator("h1")).to_have_text("Mine")
    assert tab.value.evaluate("[origin, document.referrer]") == ["null", ""]
    tab.value.close()

    reach(page, page.get_by_label("Baseline")).type("quick")
    reach(page, page.get_by_label("Candidate")).type("slow")
    reach(page, page.get_by_role("button", name="Compare")).press("Enter")
    comparison = page.get_by_role("region", name="Comparison")
    expect(comparison.locator(".bad").first).to_have_text("worse")
    expect(comparison).to_contain_text("objective met, then missed")
    page.get_by_label("Baseline").select_option("<img src=x>")
    page.get_by_label("Candidate").select_option("device")
    page.get_by_role("button", name="One report of both").click()
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("2 experiments")
    assert page.evaluate(UNLABELLED) == []


def test_an_assistant_asks_for_its_server_and_model(page, served):
    page.goto(served.address)
    page.get_by_label("Server").fill(" http://127.0.0.1:8000/v1 ")
    page.get_by_role("button", name="Build the experiment").click()
    expect(page.get_by_label("Model")).to_be_focused()
    page.get_by_label("Model").fill("3.10")
    page.keyboard.press("Enter")
    page.get_by_label("Reading speed").fill("150")
    go(page, "Settings")
    page.get_by_label("Further request fields").fill("max_tokens: 64")
    page.get_by_label("First token within").fill("800ms")
    found = specs(manifest(page))
    backend = found["Experiment"]["backend"]
    assert backend["endpoint"] == "http://127.0.0.1:8000/v1" and "command" not in backend
    assert backend["protocol"] == {"openai": {"model": "3.10", "extraBody": {"max_tokens": 64}}}
    assert found["Experiment"]["objective"]["firstToken"] == "800ms"
    assert found["UserPopulation"]["model"]["conversation"]["wordsPerMinute"] == 150


def test_running_watching_and_cancelling_by_keyboard(page, served, root):
    """It closes the server, so it comes last."""

    def press(role, name):
        reach(page, page.get_by_role(role, name=name)).press("Enter")

    trace = {"rendered": {"task": "tower", "stepDuration": "1s", "fps": 5}}
    backend = {"app": "lego", "warmup": "0s"}
    Lab(root).write(trace=trace, backend=backend, shaping="model")
    page.goto(served.address)
    press("button", "lab.yaml")
    expect(page.get_by_role("img", name="The end of step 2")).to_be_visible()
    reach(page, page.get_by_label("Number of users")).type("3")
    reach(page, page.get_by_label("Typical link")).press("ArrowDown")
    expect(page.get_by_label("Typical link")).to_be_focused()
    preset = page.get_by_label("Typical link").input_value()
    press("link", "Next: Settings")
    reach(page, page.get_by_label("Length of a run")).type("5m")
    press("link", "Next: Manifest")
    press("link", "Next: Run")
    press("button", "Start lab")
    expect(page.get_by_text("3 of 3")).to_be_visible()
    population = specs((root / "lab-2.yaml").read_text())["UserPopulation"]
    assert (population["users"], population["link"]) == (3, {"preset": preset})

    page.reload()
    expect(page.get_by_role("img", name="Round trip").locator("canvas")).to_be_visible()
    press("button", "Cancel the run")
    status = page.get_by_role("region", name="This run").locator("h2 .badge")
    expect(status).to_have_text("cancelled")
    expect(page.get_by_role("row", name="Finished")).to_contain_text("no (Interrupted)")
    press("button", "Open the report")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("nterrupted")
    press("button", "Resume")
    expect(status).to_have_text("running")
    expect(page.get_by_text("Run 1, attempt 2").first).to_be_visible()

    family = served.end(signal.SIGINT)
    assert family and not any(map(is_alive, family))
    (summary,) = root.glob("results/lab-*/summary.json")
    assert len(json.loads(summary.read_text())["uncountedAttempts"]) == 2
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
