"""What the users of a running experiment see."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import colours, overview, replies
from dashboards.layout import assemble, choice
from dashboards.parts import (
    COUNT,
    SECONDS,
    SHARE,
    SMALL_SHARE,
    Line,
    Panel,
    counted,
    graph,
    most,
    percentile,
    rate,
    total,
)
from dashboards.series import (
    APPLICATION,
    CHOSEN,
    GROUP,
    GROUPS,
    LATENCY,
    POD,
    RICH,
    WHOSE,
    if_chosen,
    of_groups,
    percentiles,
    while_running,
)

BUCKETS = f"{LATENCY}_bucket"
NO_FEEDBACK = "No frame has brought feedback"
NO_ROUND_TRIP = "No camera frame has been answered"


def build() -> Dashboard:
    return assemble(
        "experiment",
        "A running experiment. These are estimates for watching: take published numbers from the results.",
        variables=[
            choice("namespace", "cloudletbench_users"),
            choice("experiment", 'cloudletbench_users{namespace=~"$namespace"}'),
            choice("group", f"cloudletbench_users{{{CHOSEN}}}"),
        ],
        sections={
            "The run so far": overview.rows(),
            "Users and frames": [_users_and_frames()],
            "Recent round trips": [_round_trips()],
            "Replies in parts, and the backend's own metrics": replies.rows(),
            "Answers, where they are scored": [_answers()],
            "Feedback and steps, for users with a task": _tasks(),
            "Emulators": [_emulators()],
        },
    )


def _per_second(counter: str, by: str, labels: str = GROUPS) -> str:
    return total(by, rate(f"cloudletbench_{counter}_total", labels))


def _users_and_frames() -> list[Panel]:
    lost, sent = (
        _per_second("frames", GROUP, f"{GROUPS}, outcome{which}")
        for which in ('!~"answered|skipped"', '!="skipped"')
    )
    return [
        graph(
            "Users",
            "Users who are doing a task, streaming or in a conversation.",
            COUNT,
            of_groups(total(GROUP, f"cloudletbench_users{{{GROUPS}}}")),
            colours=colours.GROUPS,
            stacked=True,
        ),
        graph(
            "Frames",
            "What became of the cameras' frames. A skipped one was never sent, since its user was still "
            "waiting for a reply. That is normal for users with a task, and a missed deadline for a stream. "
            "In a conversation, each turn is a frame.",
            counted("frames/s"),
            Line(WHOSE + " · {{outcome}}", _per_second("frames", f"{APPLICATION}, outcome")),
            colours=colours.FRAMES,
            stacked=True,
        ),
        graph(
            "Lost frames",
            "The share of recently sent frames that timed out, failed or were dropped. No percentile has "
            "them.",
            SMALL_SHARE,
            of_groups(f"{lost} / {sent}"),
            colours=colours.GROUPS,
        ),
        graph(
            "Longest wait",
            "How long the user who has waited longest has had no answer at all. It rises at once when a "
            "backend hangs, while its frames count as lost only when they time out.",
            SECONDS._replace(soft_max=1),
            of_groups(most(GROUP, f"cloudletbench_longest_wait_seconds{{{GROUPS}}}")),
            colours=colours.GROUPS,
        ),
    ]


def _answers() -> list[Panel]:
    def mean(kind: str) -> Line:
        scores, frames = (
            total(f"{GROUP}, name", rate(f"cloudletbench_frame_score_{suffix}", f'{GROUPS}, kind="{kind}"'))
            for suffix in ("sum", "count")
        )
        query = of_groups(f"{scores} / {frames} >= 0").query
        return Line("{{experiment}} · {{name}} of {{number}}:{{group}}", query)

    limit = most(APPLICATION, f'cloudletbench_objective_limit{{{CHOSEN}, criterion="accuracy"}}')
    unscored = "No answer is scored"
    return [
        graph(
            "Score of the answers",
            "Of recent answers, however late: accuracy against labels, or agreement with a reference.",
            SHARE,
            mean("mean"),
            colours=colours.GROUPS,
            otherwise=unscored,
        ),
        graph(
            "Timely score",
            "The same, where a frame that was late, lost or skipped scores 0. The bound is dashed.",
            SHARE,
            mean("timely"),
            Line(f"{WHOSE} · bound", f"1 - {if_chosen(limit)}", dashed=True),
            colours={**colours.GROUPS, "bound": colours.WARNING},
            otherwise=unscored,
        ),
    ]


def _round_trips() -> list[Panel]:
    def parts(labels: str, *, unstacked: bool = False) -> Line:
        by_part, chosen = f"{APPLICATION}, component", f'{GROUPS}, component!="roundTrip", {labels}'
        seconds, count = (total(by_part, rate(f"{LATENCY}_{suffix}", chosen)) for suffix in ("sum", "count"))
        return Line(WHOSE + " · {{component}}", f"{seconds} / {count}", unstacked=unstacked)

    whole = f'{GROUPS}, component="roundTrip"'
    return [
        graph(
            "Round trip",
            "Of all answered frames.",
            SECONDS,
            *percentiles(rate(BUCKETS, whole)),
            colours=colours.PERCENTILES,
            otherwise=NO_ROUND_TRIP,
        ),
        graph(
            "Round trip of each group, p95",
            "Of all answered frames.",
            SECONDS,
            of_groups(percentile(95, GROUP, rate(BUCKETS, whole))),
            colours=colours.GROUPS,
            otherwise=NO_ROUND_TRIP,
        ),
        graph(
            "Parts of the round trip",
            "Means over all answered frames. Processing includes the backend's queue. Those of several "
            "applications are lines, since they add up to nobody's round trip.",
            SECONDS,
            parts('application=""'),
            parts('application!=""', unstacked=True),
            colours={**colours.WAYS, "processing": "blue"},
            stacked=True,
            otherwise="No backend has reported its times",
        ),
    ]


def _beyond_flawless() -> str:
    """count_values turns the bound into a label, as 1 where a bucket may say 1.0."""
    bound = f'cloudletbench_objective_bound_seconds{{{CHOSEN}, bound="flawless"}}'
    # It keeps every label. Grouped by three of them, the panel was empty on Prometheus 2.42.
    edge = f'count_values without () ("le", last_over_time({bound}[$__rate_interval]))'
    buckets = f'label_replace({rate(BUCKETS, RICH)}, "le", "$1", "le", "(.+)[.]0")'
    within = total(GROUP, f"{buckets} and on ({APPLICATION}, le) {edge}")
    return f"clamp_min(1 - {within} / ({total(GROUP, rate(f'{LATENCY}_count', RICH))} > 0), 0)"


def _tasks() -> list[list[Panel]]:
    def per_minute(counter: str, by: str = APPLICATION) -> str:
        has_task = f'cloudletbench_objective_events{{{GROUPS}, criterion="slow"}}'
        each = f"{rate(f'cloudletbench_{counter}_total', GROUPS)} and on ({GROUP}) {has_task}"
        return f"60 * {total(by, each)}"

    return [
        [
            graph(
                "Feedback-rich round trip",
                "Recent frames that brought feedback. They are few, so expect gaps when users are few.",
                SECONDS,
                *percentiles(rate(BUCKETS, RICH)),
                colours=colours.PERCENTILES,
                otherwise=NO_FEEDBACK,
            ),
            graph(
                "Feedback beyond the flawless bound",
                "The share of recent feedback-rich frames. The bound is a bucket edge, so nothing is "
                "interpolated.",
                SMALL_SHARE,
                of_groups(_beyond_flawless()),
                colours=colours.GROUPS,
                otherwise=NO_FEEDBACK,
            ),
            graph(
                "Steps and rewinds",
                "A user rewinds when the backend misses the end of a step.",
                counted("/min"),
                Line(f"{WHOSE} · steps", per_minute("steps"), colours.GOOD),
                Line(f"{WHOSE} · rewinds", f"{per_minute('rewinds')} > 0", colours.BAD),
                otherwise="No user has a task",
            ),
            graph(
                "Tasks ended",
                "Those that end in a run's last seconds are missed, since the emulator exits with its run.",
                counted("/min"),
                Line(WHOSE + " · {{outcome}}", per_minute("tasks", f"{APPLICATION}, outcome")),
                colours=colours.TASKS,
                stacked=True,
                otherwise="No task has ended",
            ),
        ]
    ]


def _emulators() -> list[Panel]:
    name, lateness = WHOSE + " · {{pod}}", rate("cloudletbench_emulator_lateness_seconds_bucket", CHOSEN)
    cpu = total(POD, rate("process_cpu_seconds_total", f'{CHOSEN}, role="emulator"'))
    return [
        graph(
            "Emulator lateness, p95",
            "How much later than planned frames were sent. A late emulator makes a run invalid.",
            SECONDS,
            Line(name, percentile(95, f"{POD}, application", lateness)),
            colours=colours.PODS,
        ),
        graph(
            "Emulator CPU",
            "An emulator has one busy thread. Near 100%, set a lower emulator.usersPerShard.",
            SHARE,
            Line(name, while_running(cpu)),
            colours=colours.PODS,
        ),
    ]
