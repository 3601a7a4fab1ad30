import pytest

from cloudletbench.resources.backend import Backend
from cloudletbench.resources.backend_metrics import Metrics
from cloudletbench.results.backend_metrics import recorded
from cloudletbench_emulator.metrics_page import PageReader

VLLM = """# HELP vllm:num_requests_waiting Waiting.
# TYPE vllm:num_requests_waiting gauge
vllm:num_requests_waiting{engine="0",model_name="a, \\"b\\" }"} 3.0
vllm:num_requests_waiting{engine="1",model_name="a"} 4.0
vllm:num_requests_waiting_by_reason{engine="1",reason="capacity"} 4.0
vllm:num_requests_running{engine="0"} 8.0 1700000000000
vllm:kv_cache_usage_perc{engine="0"} 0.95
vllm:kv_cache_usage_perc{engine="1"} 0.25
vllm:gpu_cache_usage_perc{engine="0"} 0.95
# TYPE vllm:num_preemptions_total counter
vllm:num_preemptions_total{engine="0"} 12.0
vllm:num_preemptions_created{engine="0"} 1.7e9
"""
TRITON = """nv_inference_pending_request_count{model="a",version="1"} 2
nv_inference_pending_request_count{model="b",version="1"} 1
nv_trt_llm_request_metrics{model="b",request_type="waiting",version="1"} 4
nv_trt_llm_request_metrics{model="b",request_type="active",version="1"} 6
nv_trt_llm_request_metrics{model="b",request_type="max",version="1"} 512
nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="fraction",model="b",version="1"} 0.5
nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="used",model="b",version="1"} 100
"""
LLAMA = "\ufeffllamacpp:requests_processing 2\r\nllamacpp:requests_deferred 5\r\nsomething else"


def reader(*series):
    return PageReader(recorded(Metrics.parse({"series": list(series)})))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (VLLM, {"queuedRequests": 7, "runningRequests": 8, "cacheUsage": 0.95, "preemptions increase": 0}),
        ('vllm:gpu_cache_usage_perc{model_name="a"} 0.5', {"cacheUsage": 0.5}),
        (TRITON, {"queuedRequests": 7, "runningRequests": 6, "cacheUsage": 0.5}),
        (LLAMA, {"queuedRequests": 5, "runningRequests": 2}),
        ("llamacpp:requests_deferred NaN", {}),
        ("<html>Welcome</html>", {}),
    ],
)
def test_servers_are_known_by_their_gauges(page, expected):
    assert reader().read(page.encode()) == expected


def test_gauges_are_summed_and_shares_are_not():
    wanted = [{"name": "jobs"}, {"name": "jobs", "labels": {"a": "2"}}, {"name": "hit_ratio"}]
    pages = reader(*wanted, {"name": "heat", "combine": "max"})
    page = "".join(f'{n}{{a="1"}} 0.25\n{n}{{a="2"}} 0.5\n' for n in ("jobs", "hit_ratio", "heat"))
    assert pages.read(page.encode()) == {"jobs": 0.75, 'jobs{a="2"}': 0.5, "hit_ratio": 0.375, "heat": 0.5}


@pytest.mark.parametrize(
    ("asked", "declared", "sample"),
    [
        ("done_total", "done_total", "done_total"),
        ("done_total", "other", "done_total"),
        ("done", "done_total", "done_total"),
        ("done", "done", "done_total"),
        ("done", "done", "done"),
    ],
)
def test_a_counter_is_followed_through_restarts_and_new_series(asked, declared, sample):
    pages, grown = reader({"name": asked}), []
    for values in ({"a": 100, "b": 50}, {"a": 200, "b": 5}, {"a": 201, "c": 3}, {"a": 201, "b": 6, "c": 3}):
        lines = [f"# TYPE {declared} counter", *(f'{sample}{{k="{k}"}} {v}' for k, v in values.items())]
        grown.append(pages.read("\n".join(lines).encode())[f"{asked} increase"])
    assert grown == [0, 105, 109, 110]


@pytest.mark.parametrize("kind", ["histogram", "summary"])
def test_a_histogram_keeps_its_sum_and_count(kind):
    pages = reader({"name": "wait"}, {"name": "wait_count"})
    page = '# TYPE wait {}\nwait{{quantile="0.5"}} 9\nwait_bucket{{le="+Inf"}} 1\nwait_sum {}\nwait_count {}'
    pages.read(page.format(kind, 10, 4).encode())
    grown = pages.read(page.format(kind, 13, 6).encode())
    assert grown == {"wait sum": 3, "wait count": 2, "wait_count increase": 2}


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ({"app": "lego", "metrics": {}}, "app.*metrics"),
        ({"command": ["a"], "replicas": 2, "metrics": {"port": 8002}}, "cannot share"),
        ({"command": ["a", "--port=$(METRICS_PORT)"]}, "needs metrics"),
        ({"command": ["a"], "metrics": {"path": "metrics"}}, "metrics.path"),
        ({"command": ["a"], "metrics": {"series": [{"name": 'a{b="c"}'}]}}, "series.0.name"),
        ({"command": ["a"], "metrics": {"series": [{"name": "a"}, {"name": "a"}]}}, "series"),
    ],
)
def test_settings_that_cannot_work_are_refused(backend, message):
    with pytest.raises(ValueError, match=message):
        Backend.parse(backend)
