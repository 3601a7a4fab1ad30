import io

from cloudletbench.plan.schedule import next_run
from cloudletbench.results.shard import Progress
from cloudletbench_cli.local.progress import ProgressDisplay
from cloudletbench_cli.terminal import Terminal
from tests.store.harness import TRACE, make_setup


def test_a_reference_shows_its_frames_done_of_those_planned():
    backend = {"command": ["serve"], "protocol": {"http": {}}}
    accuracy = {"label": {"field": "name"}, "against": "reference"}
    run = next_run(make_setup(backend=backend, accuracy=accuracy, population={"model": {"stream": {}}}), [])
    counts = {"frames_sent": 120, "frames_planned": 500}
    console = Terminal(file=io.StringIO(), force_terminal=False)
    ProgressDisplay(console, total_runs=2).running(
        run, {run.point.trace_set: TRACE.info()}, 7, Progress(**counts)
    )

    assert console.file.getvalue() == "  7s: 120/500 frames\n"
