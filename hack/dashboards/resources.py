"""What backends use: by the local runner's account, by their own, by the kubelet's and by DCGM's."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from dashboards import colours
from dashboards.layout import assemble, choice
from dashboards.parts import (
    BITS_A_SECOND,
    BYTES,
    CELSIUS,
    COUNT,
    SECONDS,
    SHARE,
    SMALL_SHARE,
    WATTS,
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
    BACKENDS,
    CHOSEN,
    CONTAINERS,
    EACH,
    GPU_BUSY,
    INSTANCE_CPU,
    POD,
    PODS,
    WHOSE,
    WORKERS_BUSY,
    from_kubelet,
    from_runner,
    kubelet_rate,
    of_gpus,
    of_instances,
    while_running,
)

INSTANCE = "{{experiment}} · {{pod}}"
# A bare selector would show a pod for five minutes after its end, since cAdvisor dates its samples.
WORKING_SET = total(
    "namespace, pod", f"last_over_time(container_memory_working_set_bytes{{{CONTAINERS}}}[1m])"
)
NOT_OURS = "No run, or its backend is at an endpoint"


def build() -> Dashboard:
    return assemble(
        "resources",
        "CPU, memory, network and GPU use of backends.",
        variables=[
            choice("namespace", "cloudletbench_users"),
            choice("experiment", 'cloudletbench_users{namespace=~"$namespace"}'),
        ],
        sections={"Backend instances": [_instances()], "Inside built-in backends": [_built_in()]},
        folded={
            "Competition for the machine, in a local run": [_local()],
            "Observed services": [_observed()],
            "Pods, on a cluster": [_pods()],
            "GPUs, on a cluster with the DCGM exporter": [_gpus()],
        },
    )


def _per_second(counter: str) -> str:
    return rate(f"cloudletbench_{counter}_total", BACKENDS)


def _instances() -> list[Panel]:
    memory = of_instances(
        f"cloudletbench_instance_memory_bytes{{{BACKENDS}}}",
        f"process_resident_memory_bytes{{{BACKENDS}}}",
        WORKING_SET,
    )
    throttled = of_instances(from_runner("throttled"), _per_second("backend_cpu_throttled_seconds"))
    limit = f"min by ({APPLICATION}) (cloudletbench_instance_cores{{{CHOSEN}}})"
    traffic = total(f"{EACH}, direction", rate("cloudletbench_frame_bytes_total", CHOSEN))
    return [
        graph(
            "CPU",
            "What each instance uses. The cores that it may use are dashed.",
            counted("cores"),
            Line(INSTANCE, INSTANCE_CPU),
            Line(f"{WHOSE} · limit", limit, colours.WARNING, dashed=True),
            colours=colours.PODS,
            otherwise=NOT_OURS,
        ),
        graph(
            "Time throttled",
            "Time held back by the CPU limit, added up over cores. For your own backend on a cluster, see "
            "Pods.",
            SMALL_SHARE,
            Line(INSTANCE, throttled),
            colours=colours.PODS,
            otherwise="No CPU limit is known",
        ),
        graph(
            "Memory",
            "Resident memory, or the working set of your own backend on a cluster.",
            BYTES,
            Line(INSTANCE, memory),
            colours=colours.PODS,
            otherwise=NOT_OURS,
        ),
        graph(
            "Traffic",
            "All users' frames and replies, without the network's headers.",
            BITS_A_SECOND,
            Line("{{experiment}} · {{direction}}", while_running(f"8 * {traffic}")),
            colours=colours.WAYS,
        ),
    ]


def _built_in() -> list[Panel]:
    def p95(histogram: str, colour: str) -> Line:
        buckets = rate(f"cloudletbench_backend_{histogram}_seconds_bucket", BACKENDS)
        return Line("{{experiment}} · " + histogram + " {{pod}}", percentile(95, POD, buckets), colour)

    only = "Only built-in backends report this"
    replies = total(f"{EACH}, pool, status", _per_second("backend_frames"))
    return [
        graph(
            "Workers busy",
            "The share of their time in which they work on a frame. Near 100%, frames queue.",
            SHARE,
            Line(INSTANCE, WORKERS_BUSY),
            colours=colours.PODS,
            otherwise="Only LEGO and stand-ins report this",
        ),
        graph(
            "Queueing and service, p95",
            "The wait for a worker, and the work. Queueing grows at saturation.",
            SECONDS,
            p95("queueing", "purple"),
            p95("service", "blue"),
            otherwise=only,
        ),
        graph(
            "Replies",
            "For each pool, by Gabriel's status.",
            counted("frames/s"),
            Line("{{experiment}} · {{pool}} {{status}}", replies),
            colours=colours.REPLIES,
            stacked=True,
            otherwise=only,
        ),
        graph(
            "Connections",
            "Open connections.",
            COUNT,
            Line(INSTANCE, total(POD, f"cloudletbench_backend_connections{{{BACKENDS}}}")),
            colours=colours.PODS,
            otherwise=only,
        ),
    ]


def _local() -> list[Panel]:
    def panel(title: str, description: str, counter: str, things: str) -> Panel:
        line = Line(INSTANCE, from_runner(counter))
        return graph(
            title,
            description,
            counted(things),
            line,
            colours=colours.PODS,
            otherwise="Only a local run measures this",
        )

    return [
        panel(
            "Other programs",
            "What they take of the cores that an instance shares with them. A miss that they may have caused "
            "is not valid.",
            "foreign_cpu",
            "cores",
        ),
        panel("Idle cores", "What nobody takes of those cores.", "idle_cpu", "cores"),
        panel(
            "Waiting for a core",
            "How many of the instance's threads, on average, could run but have no core. Only Linux says.",
            "cpu_wait",
            "threads",
        ),
    ]


def _observed() -> list[Panel]:
    chosen = 'experiment_namespace=~"$namespace", experiment=~"$experiment"'
    pods = total(
        "experiment_namespace, experiment, pool", f"cloudletbench_operator_ready_replicas{{{chosen}}}"
    )
    process = total(POD, f"cloudletbench_instance_ready_replicas{{{BACKENDS}}}")
    return [
        graph(
            "Replicas ready",
            "The pods that backend.observe selects and that are ready, or 1 while an observed process runs.",
            COUNT,
            Line("{{experiment}} · {{pool}}{{pod}}", f"{pods} or {process}", "blue"),
            otherwise="No run has backend.observe",
        )
    ]


def _pods() -> list[Panel]:
    def bits(direction: str) -> Line:
        query = from_kubelet(f"network_{direction}_bytes", f'{PODS}, interface!="lo"')
        return Line(f"{{{{pod}}}} {direction}", f"8 * {query}")

    only = "Only a cluster's kubelets measure this"
    # kube-prometheus-stack keeps throttled periods, and drops throttled seconds.
    hit, periods = (kubelet_rate(f"cpu_cfs_{name}", PODS) for name in ("throttled_periods", "periods"))
    # The kernel charges a container or its pod's cgroup, whichever ran out first.
    throttled = most("namespace, pod", f"{hit} / {periods}")
    return [
        graph(
            "Pod CPU",
            "Backends and competing load of every Experiment in the namespace. Lines outlast their pods by a "
            "minute.",
            counted("cores"),
            Line("{{pod}}", from_kubelet("cpu_usage_seconds")),
            colours=colours.PODS,
            otherwise=only,
        ),
        graph(
            "Periods throttled",
            "The share of scheduling periods in which the CPU limit was reached.",
            SMALL_SHARE,
            Line("{{pod}}", throttled),
            colours=colours.PODS,
            otherwise="Only for pods with a CPU limit",
        ),
        graph(
            "Pod memory",
            "The working set.",
            BYTES,
            Line("{{pod}}", WORKING_SET),
            colours=colours.PODS,
            otherwise=only,
        ),
        graph(
            "Pod network",
            "All of the pod's interfaces but loopback.",
            BITS_A_SECOND,
            bits("receive"),
            bits("transmit"),
            colours=colours.WAYS,
            otherwise=only,
        ),
    ]


def _gpus() -> list[Panel]:
    card, only = "{{host}} GPU {{gpu}}", "No DCGM exporter is scraped"
    device = card + " {{GPU_I_ID}}"
    return [
        graph(
            "GPU utilisation",
            "Of each GPU or MIG instance in the cluster, whoever uses it.",
            SHARE,
            Line(device, GPU_BUSY),
            colours=colours.GPUS,
            otherwise=only,
        ),
        graph(
            "GPU memory",
            "Used, on each GPU or MIG instance.",
            BYTES,
            Line(device, f"{of_gpus('DEV_FB_USED')} * 2^20"),
            colours=colours.GPUS,
            otherwise=only,
        ),
        graph(
            "GPU power",
            "Drawn by the whole card.",
            WATTS,
            Line(card, of_gpus("DEV_POWER_USAGE", whole_card=True)),
            colours=colours.GPUS,
            otherwise=only,
        ),
        graph(
            "GPU temperature",
            "A hot card slows its clock, which lengthens later runs.",
            CELSIUS,
            Line(card, of_gpus("DEV_GPU_TEMP", whole_card=True)),
            colours=colours.GPUS,
            otherwise=only,
        ),
    ]
