"""Reads the dashboards, and sends their queries to a Prometheus as Grafana would."""

import json
import math
import re
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass

from tests.support import REPOSITORY

FOLDER = REPOSITORY / "charts" / "cloudletbench" / "files" / "dashboards"
DASHBOARDS = {
    path.stem.removeprefix("cloudletbench-"): json.loads(path.read_text())
    for path in sorted(FOLDER.iterdir())
}


# By panel and letter: queries that draw something only when things go wrong, and only for stream users.
OF_TROUBLE = {
    *(("Worst off", letter) for letter in "AB"),
    *(("Bad events", letter) for letter in "AB"),
    ("Steps and rewinds", "B"),
    ("Passes", "B"),
}
OF_SCORES = {("Score of the answers", "A"), ("Timely score", "A"), ("Timely score", "B")}
OF_SITES = {("Parts of the round trip", "B")}
OF_STREAMS = {("Response time, p95", "C")}


def panels(dashboard):
    """Each panel, with the heading that it is under."""
    heading = None
    for panel in dashboard["panels"]:
        if panel["type"] == "row":
            heading = panel["title"]
            yield from ((heading, folded) for folded in panel["panels"])
        else:
            yield heading, panel


OF_REPLIES = {
    (panel["title"], target["refId"])
    for heading, panel in panels(DASHBOARDS["experiment"])
    if heading.startswith("Replies in parts")
    for target in panel["targets"]
}


def panel_named(title):
    [found] = (p for dashboard in DASHBOARDS.values() for _, p in panels(dashboard) if p["title"] == title)
    return found


def folded_titles(dashboard):
    return {panel["title"] for row in dashboard["panels"] for panel in row.get("panels", ())}


def states(title):
    """A tile's texts, by value."""
    [mapping] = panel_named(title)["fieldConfig"]["defaults"]["mappings"]
    return {int(value): shown["text"] for value, shown in mapping["options"].items()}


def query_variables(dashboard):
    return [variable for variable in dashboard["templating"]["list"] if variable["type"] == "query"]


def on_opening(dashboard):
    return {variable["name"]: variable["allValue"] for variable in query_variables(dashboard)}


def fill_in(query, variables):
    return re.sub(r"\$([a-z_]+)", lambda name: variables[name[1]], query)


def expression(target, variables, scrape_seconds):
    """Over a short time range, $__rate_interval is four times the minimum step or the scrape interval."""
    step = int(target["interval"].removesuffix("s")) if "interval" in target else scrape_seconds
    return fill_in(target["expr"], {**variables, "__rate_interval": f"{4 * step}s"})


@dataclass(frozen=True)
class Prometheus:
    url: str
    scrape_seconds: int

    def get(self, route, parameters=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.url}/api/v1/{route}?{urllib.parse.urlencode(parameters or {})}"
        try:
            with opener.open(url, timeout=60) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as refusal:
            raise AssertionError(f"{route} {parameters}: {refusal.read().decode()}") from None

    def instant(self, query, at):
        found = self.get("query", {"query": query, "time": at})["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def lines(self, target, variables, start, end):
        """The points that a panel would draw, by legend. Grafana leaves gaps for NaN."""
        query = expression(target, variables, self.scrape_seconds)
        found = self.get("query_range", {"query": query, "start": start, "end": end, "step": 1})["result"]
        drawn = {}
        for series in found:
            legend = _legend(target["legendFormat"], series["metric"])
            assert legend not in drawn, f"two lines are called {legend!r} in {query}"
            if points := [float(value) for _, value in series["values"] if math.isfinite(float(value))]:
                drawn[legend] = points
        return drawn

    def choices(self, variable, variables, start, end):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        matching = {"match[]": fill_in(series, variables), "start": start, "end": end}
        return self.get(f"label/{label}/values", matching)

    def empty_queries(self, dashboard, variables, start, end):
        """The panel's title and the letter of each query that draws nothing."""
        return {
            (panel["title"], target["refId"])
            for _, panel in panels(dashboard)
            for target in panel["targets"]
            if not self.lines(target, variables, start, end)
        }

    def empty_panels(self, dashboard, variables, start, end):
        empty = self.empty_queries(dashboard, variables, start, end)
        return {
            panel["title"]
            for _, panel in panels(dashboard)
            if all((panel["title"], target["refId"]) in empty for target in panel["targets"])
        }


def _legend(template, labels):
    """A browser shows one space for several."""
    return " ".join(re.sub(r"{{(\w+)}}", lambda name: labels.get(name[1], ""), template).split())
