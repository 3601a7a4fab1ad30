import hashlib
import signal
import time

import psutil
import pytest
import yaml

from cloudletbench.errors import InputError
from tests.analysis.folders import Results
from tests.local.lab import Lab
from tests.support_cli import invoke
from tests.traces.talks import asks, write_talks
from tests.ui.served import is_alive, serve


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    top = tmp_path_factory.mktemp("server")
    for folder in ("outside", "work/kept", "work/leaky"):
        results = Results(top / folder).add_run()
        results.files.put("summary.json", results.summary().to_json())
        results.files.put("report.html", b"<h1>Kept</h1>")
    (top / "work/leaky/report.html").unlink()
    (top / "work/leaky/report.html").symlink_to(top / "outside/report.html")
    (top / "work/link").symlink_to(top / "outside")
    (top / "work/damaged").mkdir()
    (top / "work/damaged/provenance.json").write_text("{")
    return top / "work"


@pytest.fixture(scope="module")
def served(root):
    with serve(root) as served:
        yield served


def draft_in(folder, **settings):
    Lab(folder).write(**settings)
    return {"documents": list(yaml.safe_load_all((folder / "lab.yaml").read_text()))}


def test_it_listens_on_loopback_alone(served):
    listening = [
        c.laddr for c in psutil.Process(served.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", served.port)]
    with pytest.raises(InputError, match=f"cannot listen on port {served.port}"):
        invoke("ui", "--port", served.port)


@pytest.mark.parametrize("path, body", [("/api/opening", None), ("/api/cancel", {})])
def test_a_request_needs_the_token_the_host_and_the_origin(served, path, body):
    port = served.port
    wrong = [
        *({"Authorization": given} for given in (None, "Bearer ", "Bearer é", f"Bearer {served.token[:-1]}")),
        *({"Host": host} for host in (f"example.test:{port}", "127.0.0.1", f"127.0.0.1:{port}.example.test")),
        *({"Origin": origin} for origin in ("null", "http://example.test", f"http://127.0.0.1:{port + 1}")),
    ]
    assert [headers for headers in wrong if served.request(path, body, **headers).status != 403] == []
    assert served.request(f"{path}?token={served.token}", body, Authorization=None).status == 403
    assert (
        served.request(path, body, Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status == 200
    )


def test_the_page_needs_the_token_and_loads_only_its_own_files(served):
    assert served.request("/", Authorization=None).status == 403
    page = served.request(f"/?token={served.token}", Authorization=None)
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';") and "unsafe" not in policy
    assert page.headers["Referrer-Policy"] == "no-referrer"
    for path in ("/static/../server.py", "/static/%2e%2e/server.py", "/static/../api/opening", "/static/"):
        assert served.request(path, Authorization=None).status in (403, 404)


def test_a_report_has_an_address_without_the_token_and_a_sandbox(served):
    address = served.ask("report", {"folders": ["kept"]})["url"]
    report = served.request(address, Authorization=None)
    assert (report.text, served.token in address) == ("<h1>Kept</h1>", False)
    assert report.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none';")
    assert served.request("/api/opening", Authorization=f"Bearer {address.split('/')[-1]}").status == 403
    assert served.request(address[:-1]).status == 404


def test_nothing_outside_the_folder_is_read_or_written(served, root):
    listed = {result["folder"]: result["phase"] for result in served.ask("results")}
    assert listed == {"kept": "Complete", "leaky": "Complete", "damaged": "Unreadable"}
    draft = draft_in(root)
    for folder in ("../outside", str(root.parent / "outside"), "link"):
        elsewhere = draft | {"folder": folder}
        for route, body in {
            "summary": {"folder": folder},
            "resume": {"folder": folder},
            "report": {"folders": ["kept", folder]},
            "compare": {"baseline": "kept", "candidate": folder},
            "open": {"file": f"{folder}/manifests.yaml"},
            **dict.fromkeys(("check", "preview", "save", "run", "send"), elsewhere),
        }.items():
            assert "leads outside" in served.refusal(route, body), route
    assert "leaky/report.html leads outside" in served.refusal("report", {"folders": ["leaky"]})

    far = draft_in(root, trace={"recording": {"path": "../outside"}})
    assert all("leads outside" in served.refusal(route, far) for route in ("preview", "run"))
    write_talks(root / "talks.jsonl", [asks({"type": "image", "path": "../outside/a.jpg"})])
    far = draft_in(root, trace={"conversations": {"path": "talks.jsonl"}})
    assert all("leads outside" in served.refusal(route, far) for route in ("preview", "run"))
    (root / "results").symlink_to(root.parent / "outside")
    assert "results leads outside" in served.refusal("run", draft)
    assert served.ask("run") is None


def test_a_manifest_with_a_secret_is_saved_for_its_owner_alone(served, root):
    draft = draft_in(root)
    draft["documents"].append({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}})
    assert (root / served.ask("save", draft)["file"]).stat().st_mode & 0o077 == 0


def test_a_copied_video_replaces_no_file(served, root):
    copies = [served.ask("upload?name=my%20clip.MOV", content)["file"] for content in ("one", "one", "two")]
    assert copies == ["my clip.MOV", "my clip.MOV", "my clip-2.MOV"]
    assert [(root / name).read_text() for name in copies[1:]] == ['"one"', '"two"']
    assert set(copies) <= set(served.ask("contents")["paths"])


def test_uplot_is_its_makers_release(served):
    """The checksum is that of dist/uPlot.iife.js in uPlot 1.6.16."""
    script = served.request("/static/uplot/uPlot.iife.js").text.encode()
    assert (
        hashlib.sha256(script).hexdigest()
        == "655bc8aa33781e8721c5af6b59f1699c03c9bda951aa74a6ab518ac20cc4326d"
    )


def test_bad_requests_get_a_reason(served):
    assert served.request("/api/check", {"documents": "none"}).status == 400
    assert served.request("/api/cluster/download", {"name": "--help", "uid": "a"}).status == 400
    assert "is not a path" in served.refusal("open", {"file": "a\0b"})
    assert "absent does not exist" in served.refusal("resume", {"folder": "absent"})
    for name in ("", "..", "../up.mov", ".hidden", "a%0Ab"):
        assert "cannot be the name of a file" in served.refusal(f"upload?name={name}", {})
    assert "--tolerance takes" in served.refusal(
        "compare", {"baseline": "kept", "candidate": "kept", "tolerance": "x"}
    )


def test_no_process_outlives_a_killed_server(tmp_path):
    with serve(tmp_path / "work") as served:
        draft = draft_in(tmp_path / "work", duration="5m", shaping="model")
        served.ask("run", draft)
        assert "still running" in served.refusal("run", draft)
        served.run_until(lambda run: run["live"]["counters"].get("Time"))
        family = served.end(signal.SIGKILL)
    assert len(family) >= 6  # The command, a backend and an emulator, each with its supervisor.
    deadline = time.monotonic() + 60
    while alive := list(filter(is_alive, family)):
        assert time.monotonic() < deadline, alive
        time.sleep(0.05)
