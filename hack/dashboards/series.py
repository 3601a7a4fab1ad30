"""Selectors and queries that several dashboards share."""

from dashboards.parts import Line, most, percentile, rate, total

EACH = "namespace, experiment"
# Each has its own objective, and so its own bucket edges. Only a run of several has that label.
APPLICATION = f"{EACH}, application"
WHOSE = "{{experiment}} {{application}}"
CHOSEN = 'namespace=~"$namespace", experiment=~"$experiment"'
GROUPS = f'{CHOSEN}, group=~"$group"'
BACKENDS = f'{CHOSEN}, role="backend"'
POD = f"{EACH}, pod"
GROUP = f"{APPLICATION}, group"

LATENCY = "cloudletbench_frame_latency_seconds"
RICH = f'{GROUPS}, kind="rich", component="roundTrip"'

# cAdvisor knows no pod labels, so the operator's pods are told by their names.
PODS = 'namespace=~"$namespace", pod=~".+-r[0-9]+(a[0-9]+)?-(backend|device|load)-.*[0-9a-f]{8}"'
CONTAINERS = f'{PODS}, container!="", container!="POD"'

# Each emulator tells of the instances that its users reach.
_CORES = most(f"{EACH}, backend", f"cloudletbench_instance_cores{{{CHOSEN}}}")
CORES = most(POD, f'label_replace({_CORES}, "pod", "$1", "backend", "(.+)")')
WORKERS_BUSY = (
    f"clamp_max({total(POD, rate('cloudletbench_backend_service_seconds_sum', BACKENDS))}"
    f" / {total(POD, f'cloudletbench_backend_workers{{{BACKENDS}}}')}, 1)"
)


def bound(name: str) -> str:
    return most(f"{APPLICATION}, bound", f'cloudletbench_objective_bound_seconds{{{CHOSEN}, bound="{name}"}}')


def if_chosen(query: str) -> str:
    """Of the applications that have one of the chosen groups."""
    return f"({query} and on ({APPLICATION}) cloudletbench_users{{{GROUPS}}})"


def percentiles(buckets: str) -> list[Line]:
    return [Line(f"{WHOSE} · p{p}", f"{percentile(p, APPLICATION, buckets)} >= 0") for p in (50, 95, 99)]


def while_running(query: str) -> str:
    """A local run goes on serving its last counters, but not its gauges."""
    return f"({query}) and on ({EACH}) cloudletbench_users{{{CHOSEN}}}"


def of_groups(query: str) -> Line:
    """A line for each group, with the number that gives it its colour in every panel."""
    numbers = f"group by ({GROUP}, number) (cloudletbench_group_info{{{GROUPS}}})"
    return Line(
        "{{experiment}} · {{number}}:{{group}}", f"({query}) * on ({GROUP}) group_left (number) {numbers}"
    )


def from_runner(counter: str) -> str:
    """Its readings are dated, and come less often on a busy machine, where rate() would extrapolate."""
    return total(
        POD, f"irate(cloudletbench_instance_{counter}_seconds_total{{{BACKENDS}}}[$__rate_interval])"
    )


def kubelet_rate(counter: str, labels: str) -> str:
    """A minute has two of cAdvisor's readings. rate() would spread a short run's use over all of it."""
    return f"irate(container_{counter}_total{{{labels}}}[1m])"


def from_kubelet(counter: str, labels: str = CONTAINERS) -> str:
    return total("namespace, pod", kubelet_rate(counter, labels))


def of_instances(local: str, built_in: str, kubelet: str | None = None) -> str:
    """From the first source that has an instance. The kubelet's gets its Experiment from the emulators."""
    query = f"{total(POD, local)} or {total(POD, built_in)}"
    if kubelet:
        query += f" or {kubelet} * on (namespace, pod) group_right () group by ({POD}) ({CORES})"
    return f"({query})"


INSTANCE_CPU = of_instances(
    from_runner("cpu"),
    rate("process_cpu_seconds_total", BACKENDS),
    from_kubelet("cpu_usage_seconds"),
)


def of_gpus(field: str, *, whole_card: bool = False) -> str:
    """A shared GPU names none of its pods or repeats for each, so it is shown by node and device."""
    series = f"DCGM_FI_{field}"
    # The last that is present wins. The exporter has spelt its own label both ways.
    for label in ("Hostname", "hostname", "node"):
        series = f'label_replace({series}, "host", "$1", "{label}", "(.+)")'
    return f"max by (host, gpu{'' if whole_card else ', GPU_I_ID'}) ({series})"


GPU_BUSY = f"{of_gpus('DEV_GPU_UTIL')} / 100 or {of_gpus('PROF_GR_ENGINE_ACTIVE')}"
