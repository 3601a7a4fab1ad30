"""The first rows: is the objective holding, for how many users, who is worst off, and what is saturated."""

from dashboards import colours
from dashboards.colours import BAD, GOOD, NEUTRAL, WARNING
from dashboards.parts import (
    COUNT,
    SECONDS,
    SHARE,
    SMALL_SHARE,
    Line,
    Panel,
    figure,
    graph,
    most,
    percentile,
    rate,
    total,
)
from dashboards.series import (
    APPLICATION,
    BACKENDS,
    CHOSEN,
    CORES,
    EACH,
    GPU_BUSY,
    GROUP,
    GROUPS,
    INSTANCE_CPU,
    LATENCY,
    POD,
    RICH,
    WHOSE,
    WORKERS_BUSY,
    bound,
    from_runner,
    if_chosen,
    of_groups,
    while_running,
)

CRITERION = f"{APPLICATION}, criterion"
LIMIT = most(f"{CRITERION}, title", f"cloudletbench_objective_limit{{{CHOSEN}}}")
STATES = {0: ("Holding", GOOD), 1: ("Undecided", NEUTRAL), 2: ("At risk", WARNING), 3: ("Missed", BAD)}

# An emulator lives for one run, so its raw buckets are that run's.
P95 = while_running(
    percentile(95, GROUP, f"cloudletbench_stream_latency_seconds_bucket{{{GROUPS}}}")
    + " or "
    + percentile(95, GROUP, f"{LATENCY}_bucket{{{RICH}}}")
    + " or "
    + percentile(95, GROUP, f"cloudletbench_first_token_seconds_bucket{{{GROUPS}}}")
)


def rows() -> list[list[Panel]]:
    name = "{{experiment}} · {{group}}"
    return [
        [
            figure(
                "Objective",
                "This run so far, by the verdict's criteria, for each application if it has several: each "
                "user weighs the same, and every group "
                "counts, whichever are chosen above. Undecided: not all users have started, or there are too "
                "few samples. At risk: a limit is broken by too few samples to decide, or a user has been "
                "waiting beyond the unusable bound. It is an estimate, blind to drift and validity: the "
                "run's summary decides.",
                COUNT,
                Line(WHOSE, _state()),
                otherwise="No run",
                named=True,
                states=STATES,
            ),
            figure(
                "Users now",
                "Those who are running, and those of them whose own service so far breaks one of the "
                "objective's limits. A few may do so by chance while the objective holds.",
                COUNT,
                Line("{{experiment}} · running", total(EACH, f"cloudletbench_users{{{GROUPS}}}")),
                Line(
                    "{{experiment}} · over a limit",
                    total(EACH, f"cloudletbench_users_over_limit{{{GROUPS}}}"),
                ),
                otherwise="No run",
                named=True,
            ),
            figure(
                "Worst off",
                "The group and criterion that are furthest over their limit or nearest to it, with the share "
                "of bad events. While a user waits beyond the unusable bound, it is that user's group and "
                "wait. Each application has its own.",
                SHARE,
                Line(f"{name}: {{{{title}}}}", f"{_worst()} unless on ({APPLICATION}) {_waiting(GROUPS)}"),
                Line(
                    f"{name}: no answer for", f"topk by ({APPLICATION}) (1, {_waiting(GROUPS)})", unit=SECONDS
                ),
                otherwise="Nobody",
                named=True,
            ),
            figure(
                "Busiest resource",
                "The highest line of Utilization. From about 80%, frames queue for it.",
                SHARE._replace(is_whole=True),
                Line(name + "{{bottleneck}} {{resource}}", f"topk by ({EACH}) (1, {_utilization()})"),
                otherwise="No run",
                named=True,
                above={0.8: WARNING, 0.95: BAD},
            ),
        ],
        [
            graph(
                "Response time, p95",
                "Of each group's answered frames since the run began: feedback-rich round trips for users "
                "with a task, capture to answer for streams, and the first token in conversations. The "
                "objective's bounds are dashed. The axis is logarithmic.",
                SECONDS,
                of_groups(P95),
                Line(WHOSE + " · {{bound}} bound", _bounds(), dashed=True),
                Line(
                    f"{name} deadline",
                    most(GROUP, f"cloudletbench_stream_deadline_seconds{{{GROUPS}}}"),
                    dashed=True,
                ),
                colours={
                    **colours.GROUPS,
                    "flawless bound|firstToken bound|deadline": WARNING,
                    "unusable bound": BAD,
                },
                logarithmic=True,
            ),
            graph(
                "Bad events",
                "For each criterion that has any, their share so far in the group where it is highest. Each "
                "user weighs the same. The limit is dashed, in the same colour.",
                SMALL_SHARE,
                Line(WHOSE + " · {{title}}", _bad_events()),
                Line(
                    "limit of " + WHOSE + " · {{title}}",
                    f"{LIMIT} and {_bad_events()}",
                    dashed=True,
                    in_legend=False,
                ),
                colours=colours.CRITERIA,
                otherwise="None in this time range",
            ),
            graph(
                "Utilization",
                "Of the busiest instance, emulator and link, against what each may use. Workers are known "
                "for built-in backends, links where their rate is constant, the machine in a local run, and "
                "GPUs on the backends' nodes. A backend can also be full for a reason that is not here, such "
                "as a lock.",
                SHARE,
                Line("{{experiment}} · {{resource}}", most(f"{EACH}, resource", _utilization())),
                colours=colours.RESOURCES,
            ),
        ],
    ]


def _sum(by: str, name: str, labels: str = CHOSEN) -> str:
    return total(f"{by}, criterion", f"cloudletbench_objective_{name}{{{labels}}}")


def _share(by: str, labels: str = CHOSEN) -> str:
    return f"({_sum(by, 'bad_users', labels)} / {_sum(by, 'users', labels)})"


def _needed(verdict: str) -> str:
    return most(CRITERION, f'cloudletbench_objective_events_needed{{{CHOSEN}, verdict="{verdict}"}}')


def _waiting(labels: str) -> str:
    longest = most(GROUP, f"cloudletbench_longest_wait_seconds{{{labels}}}")
    return f"({longest} > on ({APPLICATION}) group_left () {bound('unusable')})"


def _state() -> str:
    def over_limit(share: str) -> str:
        return f"{share} - on ({CRITERION}) group_left () {LIMIT} > 1e-9"

    def missed(by: str, verdict: str) -> str:
        """Too few samples still miss if those that are lacking could not save them."""
        enough = f"{_sum(by, 'events')} / on ({CRITERION}) group_left () {_needed(verdict)}"
        return over_limit(f"{_share(by)} * clamp_max({enough}, 1)")

    worst_first = {
        3: f"{missed(APPLICATION, 'missed')} or {missed(GROUP, 'groupMissed')}",
        2: f"{over_limit(_share(GROUP))} or {_waiting(CHOSEN)}",
        1: f"{_sum(APPLICATION, 'events')} < {_needed('met')}",
        0: LIMIT,
    }
    return " or ".join(f"{state} * group by ({APPLICATION}) ({when})" for state, when in worst_first.items())


def _worst() -> str:
    """Being unserved follows from the other criteria, which say more."""
    share = _share(GROUP, f'{GROUPS}, criterion!="unserved"')
    times_limit = f"({share} > 0) / on ({CRITERION}) group_left (title) clamp_min({LIMIT}, 1e-4)"
    return f"(0 * topk by ({APPLICATION}) (1, {times_limit}) + ignoring (title) group_left () {share})"


def _bad_events() -> str:
    highest = most(CRITERION, f"{_share(GROUP, GROUPS)} > 0")
    return f"({highest} + on ({CRITERION}) group_left (title) 0 * {LIMIT})"


def _bounds() -> str:
    """Until a run is halfway to the unusable bound, that would only squeeze its line."""
    has_tasks = f'cloudletbench_objective_events{{{GROUPS}, criterion="slow"}}'
    is_slow = f"{most(APPLICATION, P95)} > on ({APPLICATION}) {bound('unusable')} / 2"
    unusable = f"{bound('unusable')} and on ({APPLICATION}) ({is_slow})"
    in_conversations = if_chosen(f"({bound('firstToken')} unless on ({APPLICATION}) {bound('flawless')})")
    return f"(({bound('flawless')} or {unusable}) and on ({APPLICATION}) {has_tasks}) or {in_conversations}"


def _utilization() -> str:
    cores = f"cloudletbench_instance_host_cores{{{BACKENDS}}}"
    hosts = f"group by ({EACH}, host) (cloudletbench_instance_cores{{{CHOSEN}}})"
    named = {
        "backend CPU": f"{INSTANCE_CPU} / {CORES}",
        "backend workers": WORKERS_BUSY,
        "GPU": f"{most('host', GPU_BUSY)} * on (host) group_right () {hosts}",
        "emulator CPU": rate("process_cpu_seconds_total", f'{CHOSEN}, role="emulator"'),
        "machine CPU": f"1 - {from_runner('idle_cpu')} / {total(POD, cores)}",
    }
    each = [
        f'label_replace({most(EACH, query)}, "resource", "{name}", "", "")' for name, query in named.items()
    ]
    each.append(f'label_replace({_links()}, "resource", "$1", "direction", "(.+)")')
    # Counters are brought up to date less exactly than they are scraped, so a rate can overshoot.
    return while_running(f"clamp({' or '.join(each)}, 0, 1)")


def _links() -> str:
    """A named bottleneck carries the traffic of all its groups, whichever are chosen."""
    way, shared = f"{GROUP}, direction", f"{EACH}, bottleneck, direction"
    traffic = total(way, rate("cloudletbench_frame_bytes_total", CHOSEN))
    # The links' rates fall as soon as users leave, and their traffic only with the window.
    rates = f"max_over_time(cloudletbench_link_bytes_per_second{{{GROUPS}}}[$__rate_interval])"
    behind = f"group by ({way}, bottleneck) (cloudletbench_bottleneck_bytes_per_second{{{CHOSEN}}})"
    together = total(shared, f"{traffic} * on ({way}) group_left (bottleneck) {behind}")
    room = most(shared, f"cloudletbench_bottleneck_bytes_per_second{{{GROUPS}}}")
    return f"{together} / {room} or {traffic} / {total(way, rates)}"
