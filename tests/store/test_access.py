import re

import aiohttp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from cloudletbench.store.protocol import AUDIENCE, TOKEN_HEADER, StoreRefusal, StoreUnavailable
from cloudletbench_operator.store.access import FRESH_SECONDS, STALE_SECONDS, Authorizer
from cloudletbench_operator.store.api_server import Account
from cloudletbench_operator.store.routes import build_app
from cloudletbench_operator.store.volume import checked_path
from tests.store.harness import FIRST, KEY, TRACE, make_assignment, manifest_of

LAB = f"lab/default/{AUDIENCE}"
OPERATOR = f"system/operator/{AUDIENCE}"


def namespaced_routes():
    """Read from the application, so that a new route is covered too."""
    values = {"namespace": "lab", "uid": KEY.uid, "digest": TRACE.digest, "path": FIRST.frames(0, 0)}
    return [
        (route.method, re.sub(r"\{(\w+)\}", lambda m: values.get(m[1], "1"), route.resource.canonical))
        for route in build_app(None, None, None).router.routes()
        if route.resource.canonical not in ("/healthz", "/v1/time")
    ]


async def status_of(store, method, route, token, body=b""):
    headers = {TOKEN_HEADER: token} if token else {}
    url = URL(store.url + route, encoded=True)
    async with aiohttp.request(method, url, headers=headers, data=body) as reply:
        return reply.status


@pytest.mark.parametrize(
    ("token", "status"),
    [
        (None, 401),
        ("nonsense", 401),
        ("person", 401),
        ("lab/default/https:kubernetes", 401),
        ("lab/default/unaware-of-audiences", 401),
        (f"other/default/{AUDIENCE}", 403),
        (f"other/operator/{AUDIENCE}", 403),
        (f"system/default/{AUDIENCE}", 403),
    ],
)
async def test_every_route_is_closed_to_all_but_its_namespace(store, token, status):
    await store.begin()
    routes = namespaced_routes()
    assert len(routes) >= 14
    assert {route: await status_of(store, *route, token) for route in routes} == dict.fromkeys(routes, status)


async def test_only_the_operator_steers_an_experiment(store):
    await store.begin()
    assignment = make_assignment()
    for method, route, body in [
        ("PUT", "", b""),
        ("PUT", f"/files/{FIRST.assignment}", assignment.to_json()),
        ("PUT", f"/files/{FIRST.manifest}", manifest_of(assignment).to_json()),
        ("POST", "/runs/1/attempts/1/start", b'{"delay": 0}'),
        ("POST", "/nodes", b"[]"),
        ("PUT", "/ending", b""),
    ]:
        assert await status_of(store, method, KEY.route + route, LAB, body) == 403, route


@pytest.mark.parametrize("token", [LAB, OPERATOR])
async def test_nobody_writes_what_the_store_makes_itself(store, token):
    await store.begin()
    before = sorted(store.data.rglob("*"))
    for path in (
        *("manifests.yaml", "provenance.json", "summary.json", "report.html", "link-traces/00"),
        *(FIRST.start, FIRST.verdict, FIRST.resources(0), f"{FIRST.shard_folder(0)}/page.html"),
        *(
            "runs/1/attempt-1/shard-0/frames-00000.parquet",
            "runs/0001/attempt-1/shard-00/frames-00000.parquet",
        ),
    ):
        assert await status_of(store, "PUT", f"{KEY.route}/files/{path}", token, b"{}") == 403, path
    assert sorted(store.data.rglob("*")) == before


async def test_keys_cannot_leave_their_folder(store):
    await store.begin()
    await store.finish()
    assert (store.results().parent / "analysis.json").exists()
    for route in (
        f"{KEY.route}/files/..%2Fanalysis.json",
        f"{KEY.route}/files/%2e%2e/analysis.json",
        f"{KEY.route}/files/runs/../../analysis.json",
        f"{KEY.route}/files/{store.results()}/provenance.json",
        f"{KEY.route}/files/provenance.json%00",
        "/v1/namespaces/lab/experiments/..%2F..%2Fother/state",
        "/v1/namespaces/lab/traces/..%2Fexperiments",
        "/v1/namespaces/%2A/experiments",
    ):
        assert await status_of(store, "GET", route, OPERATOR) == 400, route


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "runs", "\n", "\0", "%2f"])).map("".join))
def test_an_accepted_path_is_a_plain_one_below_the_folder(path):
    try:
        checked_path(path)
    except StoreRefusal:
        return
    assert not {"", ".", ".."} & set(path.split("/"))
    assert path.isprintable()


async def test_a_token_is_reviewed_once_for_many_requests(store):
    await store.begin()
    before = store.kubernetes.reviews
    for _ in range(5):
        await store.shard().get(FIRST.start)
    assert store.kubernetes.reviews == before + 1


class Reviewer:
    def __init__(self):
        self.now, self.answer = 0.0, Account("lab", "default")
        self.authorizer = Authorizer(self._review, Account("system", "operator"), lambda: self.now)

    async def _review(self, _):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


async def test_a_revoked_token_stops_working_and_an_outage_does_not_revive_it():
    reviewer = Reviewer()
    await reviewer.authorizer.admit("token", "lab")
    reviewer.now, reviewer.answer = FRESH_SECONDS + 1, None
    with pytest.raises(StoreRefusal):
        await reviewer.authorizer.admit("token", "lab")
    reviewer.answer = StoreUnavailable("away")
    with pytest.raises(StoreUnavailable):
        await reviewer.authorizer.admit("token", "lab")


async def test_a_known_token_outlasts_a_short_outage_of_the_api_server():
    reviewer = Reviewer()
    await reviewer.authorizer.admit("token", "lab")
    reviewer.now, reviewer.answer = STALE_SECONDS - FRESH_SECONDS, StoreUnavailable("away")
    await reviewer.authorizer.admit("token", "lab")
    with pytest.raises(StoreUnavailable):
        await reviewer.authorizer.admit("unknown token", "lab")
    reviewer.now = STALE_SECONDS + 1
    with pytest.raises(StoreUnavailable):
        await reviewer.authorizer.admit("token", "lab")
