import pytest

from cloudletbench_operator.names import Owner, pod_name_prefix
from cloudletbench_operator.store.measures import NodeLoad, PodMeasures, backend_measures, gpu_measures
from tests.store.pages import backend_page, cadvisor_page, dcgm_page

MIB = 2**20


def test_a_backends_page_gives_its_three_measures():
    assert backend_measures(backend_page(cpu=1.5)) == {
        "cpuSeconds": 1.5,
        "memoryBytes": 9e7,
        "throttledSeconds": 0.25,
    }


def test_a_pod_is_counted_once_and_at_the_kubelets_own_time():
    page = cadvisor_page("lab", "a", at=1000.5, cpu=7) + cadvisor_page("lab", "b", at=1001, cpu=99)
    page += cadvisor_page("lab2", "a", at=1002, cpu=99)
    assert sorted(PodMeasures("lab", {"a"}).read(page)) == [
        (1000.5, "a", "cpuSeconds", 7),
        (1000.5, "a", "memoryBytes", 5e7),
        (1000.5, "a", "podThrottledSeconds", 0.5),
        (1000.5, "a", "receivedBytes", 3000),
        (1000.5, "a", "sentBytes", 500),
        (1000.5, "a", "throttledSeconds", 3),
    ]


def test_a_page_that_the_kubelet_has_not_refreshed_adds_nothing():
    measures = PodMeasures("lab", {"a"})
    measures.read(cadvisor_page("lab", "a", at=1000, cpu=7))
    assert measures.read(cadvisor_page("lab", "a", at=1000, cpu=7)) == []
    assert (1012, "a", "cpuSeconds", 9) in measures.read(cadvisor_page("lab", "a", at=1012, cpu=9))


def test_throttling_does_not_fall_when_a_sidecar_ends():
    measures = PodMeasures("lab", {"a"})
    measures.read(cadvisor_page("lab", "a", at=1000, cpu=7))
    lines = cadvisor_page("lab", "a", at=1012, cpu=9).splitlines()
    page = "\n".join(line for line in lines if "sidecar" not in line)
    assert (1012, "a", "throttledSeconds", 3) in measures.read(page)


def test_a_sidecars_refresh_does_not_date_the_throttling_of_the_container_beside_it():
    early, late = (cadvisor_page("lab", "a", at=at, cpu=7).splitlines() for at in (1000, 1012))
    page = "\n".join(new if "sidecar" in new else old for old, new in zip(early, late, strict=True))
    assert (1000, "a", "throttledSeconds", 3) in PodMeasures("lab", {"a"}).read(page)


def node_page(at, busy, **pods):
    """Each pod has its time and its CPU seconds."""
    page = 'machine_cpu_cores{boot_id="1"} 4\n'
    page += f'container_cpu_usage_seconds_total{{id="/"}} {busy} {at * 1000}\n'
    return page + "".join(cadvisor_page("lab", f"{name}-0", at=t, cpu=cpu) for name, (t, cpu) in pods.items())


@pytest.mark.parametrize(("own", "other"), [(3.5, 0.0), (1.0, 2.5)])
def test_foreign_load_is_the_nodes_less_the_experiments_though_each_is_read_at_its_own_time(own, other):
    load, counts = NodeLoad("lab", pod_name_prefix("study")), {}
    for at, pod_at in ((1000, 991), (1012, 1005), (1024, 1021), (1036, 1033)):
        pods = {"study": (pod_at, own * pod_at), "studying": (at, other * at)}
        for when, measure, value in load.read(node_page(at, 3.5 * at, **pods)):
            counts[when, measure] = value
    assert max(counts) == (1024, "idleCpuSeconds")
    assert (counts[1024, "foreignCpuSeconds"], counts[1024, "idleCpuSeconds"]) == (24 * other, 12)


@pytest.mark.parametrize("name", ["a", "a.b", "sixteen-letters.x", "x" * 16, "x" * 200])
def test_an_experiments_pods_are_known_by_their_names(name):
    for role in ("b", "r" * 60):
        assert Owner("Experiment", "lab", name, "uid").child_name(role).startswith(pod_name_prefix(name))


def use(utilization, mebibytes, watts, busy="gpuUtilization"):
    return {busy: utilization, "gpuMemoryBytes": mebibytes * MIB, "gpuPowerWatts": watts}


@pytest.mark.parametrize("hostname", ["Hostname", "hostname"])
def test_a_pod_gets_the_gpus_that_bear_its_name(hostname):
    page = dcgm_page(
        {"gpu": 0, "pod": "a", "percent": 40, "mebibytes": 100, "watts": 50},
        {"gpu": 1, "pod": "a", "percent": 60, "mebibytes": 300, "watts": 70},
        {"gpu": 2, "pod": "b", "namespace": "other", "percent": 99, "mebibytes": 999, "watts": 99},
        hostname=hostname,
    )
    assert gpu_measures(page, "lab", {"a", "b"}) == {"a": use(0.5, 400, 120), "b": {}}


@pytest.mark.parametrize("labels", [[None], [""], ["a"], ["a", "b"], ["neighbour"]])
def test_pods_that_time_slice_a_nodes_only_gpu_add_up_to_it(labels):
    page = dcgm_page(
        *({"gpu": 0, "pod": pod, "percent": 80, "mebibytes": 1000, "watts": 200} for pod in labels)
    )
    assert gpu_measures(page, "lab", {"a", "b"}) == dict.fromkeys("ab", use(0.8, 500, 100))


def test_among_several_unlabelled_gpus_none_is_guessed():
    page = dcgm_page(
        *({"gpu": n, "pod": None, "percent": 80, "mebibytes": 1000, "watts": 200} for n in (0, 1))
    )
    assert gpu_measures(page, "lab", {"a"}) == {"a": {}}


def test_mig_instances_have_their_own_activity_and_share_the_cards_power():
    page = dcgm_page(
        {"gpu": 0, "instance": 1, "pod": "a", "active": 0.25, "mebibytes": 10, "watts": 200},
        {"gpu": 0, "instance": 2, "pod": "b", "active": 0.75, "mebibytes": 30, "watts": 200},
    )
    assert gpu_measures(page, "lab", {"a", "b"}) == {
        "a": use(0.25, 10, 100, "gpuEngineActive"),
        "b": use(0.75, 30, 100, "gpuEngineActive"),
    }


def test_a_pod_that_comes_back_under_its_name_goes_on_counting():
    measures = PodMeasures("lab", {"a"})
    measures.read(cadvisor_page("lab", "a", at=1000, cpu=7))
    again = measures.read(cadvisor_page("lab", "a", at=1012, cpu=9).replace("/kubepods/a", "/kubepods/a2"))
    assert {(1012, "a", "cpuSeconds", 16), (1012, "a", "memoryBytes", 5e7)} < set(again)


def test_an_observed_pod_is_no_foreign_load_however_long_it_has_run():
    observed = set()
    load = NodeLoad("lab", "study-", observed)
    load.read(node_page(1, 100, study=(1, 0)))
    observed.add("detector-0")
    load.read(node_page(10, 115, study=(10, 10), detector=(10, 9000)))
    read = load.read(node_page(20, 150, study=(20, 20), detector=(20, 9020)))
    assert (20, "foreignCpuSeconds", 10) in read


def test_a_pod_that_has_used_nothing_yet_has_a_cpu_time_of_zero():
    lines = cadvisor_page("lab", "a", at=1000, cpu=0).splitlines()
    without_cpu = "\n".join(line for line in lines if "cpu_usage" not in line)
    assert "cpuSeconds" not in {measure for _, _, measure, _ in PodMeasures("lab", {"a"}).read(without_cpu)}
    empty = without_cpu.replace("50000000.0", "0")
    assert (1000, "a", "cpuSeconds", 0) in PodMeasures("lab", {"a"}).read(empty)
