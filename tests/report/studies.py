"""Results folders for the report's tests, and ways to read what it wrote."""

import sys
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from cloudletbench.results import layout
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.samples import Reading
from cloudletbench_analysis.summary.summarise import read_provenance
from cloudletbench_cli.main import main
from tests.analysis.folders import Results, play, set_rtt

HOSTILE = '=$\\frac{x$ </text></svg><script>alert("&")</script> [/red]'


def players(count, rtt, random, *, tasks=8):
    """Users whose round trips scatter by 5% about `rtt`, which is a number or a function of the user."""
    users = [play(user, start=user * 0.2, tasks=tasks) for user in range(count)]
    for user, (frames, _) in enumerate(users):
        typical = rtt(user) if callable(rtt) else rtt
        set_rtt(frames, slice(None), typical * np.exp(random.normal(0, 0.05, len(frames))))
    return users


def study(folder, rtt=0.04, *, seed=1, alter=None, **experiment):
    """A whole Experiment. `rtt` may be a function of the point. `alter` returns options of add_run."""
    results, random = Results(folder, **experiment), np.random.default_rng(seed)
    while not isinstance(run := results.next, Conclusion):
        users = players(run.point.population.users, rtt(run.point) if callable(rtt) else rtt, random)
        results.add_run(users, **((alter and alter(run, users)) or {}))
    end(results, run)
    return folder


def end(results, ending):
    """Without the report that `finish` would write."""
    provenance = read_provenance(results.folder).model_copy(update={"ending": ending})
    results.files.put(layout.PROVENANCE, provenance.to_json())


def users_sweep(*values, **more):
    return {"axes": [{"path": "population.users", "values": list(values)}], **more}


def papers_study(folder):
    """1, 2 and 4 users in two groups, pools and shards, then a weak link. One run of 2 users is not valid."""
    weak = [
        {"path": "population.users", "value": 4},
        {"path": "population.groups.wifi.link.loss", "value": "3%"},
    ]

    def alter(run, users):
        readings = [
            Reading(time, f"{pool}-0", measure, value)
            for time in range(26)
            for pool in ("near", "far")
            for measure, value in (
                ("cpuSeconds", time * 0.5),
                ("memoryBytes", 2**27),
                ("gpuUtilization", 0.4),
            )
        ]
        slept = run.point.population.users == 2 and run.repetition == 1
        return {"readings": readings, "report": {"slept_seconds": 9.0 * slept}}

    groups = [{"name": "wifi", "pool": "near", "link": {"delay": "2ms"}}, {"name": "lte", "pool": "far"}]
    return study(
        folder,
        lambda point: 0.9 if point.name else 0.05 * point.population.users,
        alter=alter,
        population={"groups": groups},
        backend={"app": "lego", "pools": [{"name": "near"}, {"name": "far"}]},
        emulator={"usersPerShard": 2},
        objective={"profile": "assembly"},
        repetitions=2,
        sweep=users_sweep(1, 2, 4, include=[{"name": "weak", "set": weak}]),
    )


def with_points(source, changes):
    """As if it had a point like its last for each of the changes."""
    model = source.summary.points[-1]
    points = [
        model.model_copy(update={"index": i, "name": None, **change}) for i, change in enumerate(changes)
    ]
    return replace(source, summary=source.summary.model_copy(update={"points": points}))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.ids, self.pieces, self.drawn, self._last = [], [], [], [], None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())
        self.figures = [name.removeprefix("figure-") for name in self.ids if name.startswith("figure-")]

    def handle_starttag(self, tag, attrs):
        self._last = tag
        self.elements.append(tag)
        self.ids += [value for name, value in attrs if name == "id"]

    def handle_data(self, data):
        if self._last != "style":
            (self.drawn if self._last == "text" else self.pieces).append(data)


def invoke(capsys, *arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["cloudletbench", *map(str, arguments)])
        patch.setenv("COLUMNS", "200")
        main()
    out, err = capsys.readouterr()
    return SimpleNamespace(status=ended.value.code, out=out, err=err)
