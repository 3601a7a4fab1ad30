"""The service and the manifests of docs/reference/websocket.md on the real FastAPI and uvicorn."""

import re
import subprocess

import pytest
import yaml

import cloudletbench
from tests.local.lab import Lab
from tests.support import REPOSITORY
from tests.transports import rig

pytestmark = [pytest.mark.peers, pytest.mark.timeout(900)]

UVICORN = REPOSITORY / "hack/peers/fastapi.sh"
SERVICE, MANIFEST, BY_ID = re.findall(
    r"```\w+\n(.*?)```", (REPOSITORY / "docs/reference/websocket.md").read_text(), re.DOTALL
)
WITH_IDS = yaml.safe_load(BY_ID)["protocol"]["websocket"]


@pytest.fixture
def run(tmp_path):
    subprocess.run([UVICORN, "--version"], check=True)  # It installs itself, before a run waits for it.
    (tmp_path / "service.py").write_text(SERVICE)

    def run_with(options=(), experiment=None, **backend):
        documents = list(yaml.safe_load_all(MANIFEST))
        spec = documents[-1]["spec"]
        spec |= experiment or {}
        spec["backend"] |= {"command": [str(UVICORN), *spec["backend"]["command"][1:], *options], **backend}
        (tmp_path / "lab.yaml").write_text(yaml.safe_dump_all(documents))
        lab = Lab(tmp_path)
        lab.environment = None  # With a cache of its own, FastAPI would be installed again.
        return lab.run()

    return run_with


@pytest.mark.parametrize("backend", [{}, {"protocol": {"websocket": WITH_IDS}}], ids=["order", "id"])
def test_each_frame_gets_its_own_answer_and_the_taps_times(run, backend, tmp_path):
    result = run(
        experiment={"accuracy": {"number": {"field": "brightness"}, "against": "reference"}}, **backend
    )

    assert result.summary["phase"] == "Complete"
    frames = cloudletbench.load(tmp_path / "out").frames.dropna(subset="rttMs")
    assert result.point["frames"]["lost"] == 0 and len(frames) > 200
    assert frames.answer.nunique() > 3 and result.point["accuracy"]["mean"] == 1
    assert (frames.processingMs > 0).all() and (frames.processingMs < frames.rttMs).all()
    assert frames.uplinkMs.median() > 1


def test_over_tls_with_pings(run, tmp_path):
    certificate, key = rig.make_certificate(tmp_path)
    options = [f"--ssl-certfile={certificate}", f"--ssl-keyfile={key}"]
    options += ["--ws-ping-interval=0.5", "--ws-ping-timeout=2"]
    protocol = {"websocket": {"path": "/frames"}, "tls": {"ca": certificate.read_text()}}

    frames = run(options, protocol=protocol, tap=False).point["frames"]

    assert frames["lost"] == 0 and frames["answered"] > 200


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"websocket": {"path": "/wrong"}}, "status 403.*check the path"),
        ({"websocket": {"path": "/json"}}, "first frame failed: it closed the connection"),
        ({"websocket": WITH_IDS | {"replyWhen": None}}, "two messages for one frame"),
        ({"websocket": WITH_IDS | {"replyWhen": None, "idField": None}}, "more messages than it got frames"),
        ({"http": {"path": "/frames"}}, r"HTTP 404.*set protocol: \{websocket: \{\}\}"),
        ({"websocket": {"path": "/frames"}, "tls": {}}, "does not speak TLS"),
    ],
)
def test_a_wrong_setting_is_named(run, protocol, message):
    result = run(protocol=protocol, tap=False)
    assert result.status != 0 and re.search(message, " ".join(result.stderr.split()))
