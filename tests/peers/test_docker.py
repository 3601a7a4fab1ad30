"""`make images` and `make push-images` under a real Docker engine, and what the images then do."""

import json
import secrets
import shutil
import ssl
from pathlib import Path

import cv2
import numpy as np
import pytest

from cloudletbench import __version__
from tests.packaging.wheels import add_torch_pair, add_wheel
from tests.peers.docker_engine import Checkout, base_image, started_engine
from tests.support import REPOSITORY

pytestmark = [pytest.mark.peers, pytest.mark.timeout(1800)]

MIRROR_PORT, REGISTRY_PORT = 18443, 15000

SHOW_FRAME = """
import asyncio, sys
from cloudletbench.resources.backend import Backend
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.timers import RealTimers
async def show():
    timers, url = RealTimers(sys.exit), "ws://127.0.0.1:9099"
    dialer = Dialer(urls={0: url}, backend=Backend.parse({"endpoint": url}), links=Links(), timers=timers)
    exchange = await Exchange.open(dialer, timers, 0, shaped=False, timeout=30)
    print((await exchange.send_frame(bytes.fromhex(sys.argv[1]), timeout=30)).reply.outcome.name)
asyncio.run(show())
"""
LEARN = """
import torch, cloudletbench_vision.__main__
weight = torch.tensor(3.0, requires_grad=True)
(weight**2).backward()
print(weight.grad.item())
"""
DIGESTS = """
import http.client, json, sys
def get(path):
    connection = http.client.HTTPConnection(sys.argv[1])
    kinds = "application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json"
    connection.request("GET", f"/v2/{sys.argv[2]}/{path}", headers={"Accept": kinds})
    return connection.getresponse()
tags = json.load(get("tags/list"))["tags"]
print(json.dumps({tag: get(f"manifests/{tag}").headers["Docker-Content-Digest"] for tag in tags}))
"""


@pytest.fixture(scope="module")
def engine():
    with started_engine() as engine:
        yield engine


@pytest.fixture(scope="module")
def base(engine, tmp_path_factory):
    return base_image(engine, tmp_path_factory.mktemp("base"))


@pytest.fixture
def checkout(engine, base, tmp_path):
    checkout = Checkout(engine, tmp_path / "checkout", base)
    yield checkout
    checkout.remove_images()


@pytest.fixture(scope="module")
def images(engine, base, tmp_path_factory):
    checkout = Checkout(engine, tmp_path_factory.mktemp("checkout"), base)
    yield checkout.make("images")
    checkout.remove_images()


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("operator", "cloudletbench_operator.store"),
        ("emulator", "cloudletbench_emulator"),
        ("backend", "cloudletbench_backends.tap"),
        ("vision", "cloudletbench_vision"),
    ],
)
def test_each_image_starts_its_program_without_root(engine, images, name, module):
    printed = engine.run(images[name], "sh", "-c", f"id -u && python -m {module} --help").stdout

    assert printed.startswith("65532\nusage: ")


def test_the_backend_image_answers_a_frame_from_the_emulator_image(engine, images):
    jpeg = cv2.imencode(".jpg", np.zeros((360, 640, 3), np.uint8))[1].tobytes()

    with engine.serving(9099, images["backend"], "python", "-m", "cloudletbench_backends", "lego") as backend:
        client = (images["emulator"], "python", "-c", SHOW_FRAME, jpeg.hex())
        shown = engine.run(*client, network=f"container:{backend}")

    assert shown.stdout == "ANSWERED\n"


def test_the_vision_image_computes_a_gradient(engine, images):
    assert engine.run(images["vision"], "python", "-c", LEARN).stdout == "6.0\n"


def test_only_the_vision_image_finds_a_driver_where_gke_mounts_it(engine, images):
    # Any library will do for the driver's.
    script = (
        "cp /usr/lib/*/libz.so.1 /usr/local/nvidia/lib64/libcuda.so.1 && "
        "python -c 'import ctypes; ctypes.CDLL(\"libcuda.so.1\")'"
    )
    mount = "--tmpfs=/usr/local/nvidia/lib64:exec,mode=777"

    engine.run(mount, images["vision"], "sh", "-c", script)
    assert (
        "libcuda.so.1: cannot open"
        in engine.run(mount, images["backend"], "sh", "-c", script, check=False).stderr
    )


def test_the_content_tag_changes_with_the_source_and_only_then(engine, images, checkout):
    same = checkout.make("images", IMAGES="emulator")["emulator"]
    (checkout.folder / "core" / "cloudletbench" / "added.py").write_text("print('new')")
    changed = checkout.make("images", IMAGES="emulator")["emulator"]

    assert same.rpartition(":")[2] == images["emulator"].rpartition(":")[2]
    assert engine.run(changed, "python", "-m", "cloudletbench.added").stdout == "new\n"
    assert "No module named" in engine.run(same, "python", "-m", "cloudletbench.added", check=False).stderr


def test_a_push_leaves_one_image_under_both_tags(engine, base, checkout, tmp_path):
    # A real image takes a minute to compress.
    (checkout.folder / "images" / "Dockerfile").write_text("FROM scratch AS emulator\nCOPY LICENSE /\n")
    unpack = 'source "$0/common.sh"; source "$0/tools.sh"; unpack_packages docker-registry; echo "$UNPACKED"'
    unpacked = engine.execute("bash", "-ec", unpack, REPOSITORY / "hack").stdout.strip()
    address = f"127.0.0.1:{REGISTRY_PORT}"
    settings = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": "/tmp"}},
        "http": {"addr": address},
    }
    (tmp_path / "registry.yaml").write_text(json.dumps(settings))
    mounts = (
        f"--volume={unpacked}/docker-registry/usr/bin:/registry:ro",
        f"--volume={tmp_path}:/settings:ro",
    )
    server = (*mounts, base, "/registry/docker-registry", "serve", "/settings/registry.yaml")

    with engine.serving(REGISTRY_PORT, *server, network="host"):
        pushed = checkout.make("push-images", address, IMAGES="emulator")["emulator"]
        name = f"{checkout.team}/cloudletbench-emulator"
        digests = json.loads(engine.run(base, "python", "-c", DIGESTS, address, name, network="host").stdout)

    assert digests.keys() == {__version__, pushed.rpartition(":")[2]}
    [digest] = set(digests.values())
    assert digest.startswith("sha256:")


def test_a_private_mirror_serves_the_build_and_leaves_no_trace_in_the_image(engine, base, checkout, tmp_path):
    mirror, password = tmp_path / "mirror", secrets.token_hex(16)
    pins = (REPOSITORY / "constraints.txt").read_text().splitlines()
    [torch] = (pin.removeprefix("torch==") for pin in pins if pin.startswith("torch=="))
    add_torch_pair(mirror / "pytorch", torch, "0.1", "+madeup")
    add_torch_pair(mirror / "pytorch", "99.0", "0.2", "+madeup")
    add_wheel(mirror / "extra", "timm", "99", ["torchvision"], "MARK = 'served by the private mirror'")
    shutil.copy(Path(__file__).with_name("mirror.py"), mirror)
    engine.execute(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mirror"),
        *(
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            mirror / "mirror.key",
            "-out",
            mirror / "mirror.crt",
        ),
    )
    (mirror / "mirror.key").chmod(0o644)
    certificate = (mirror / "mirror.crt").read_text()
    trusted = Path(engine.environment.get("PIP_CERT") or ssl.get_default_verify_paths().cafile).read_text()
    (tmp_path / "trusted.crt").write_text(trusted + certificate)
    server = (f"--volume={mirror}:/mirror:ro", "--workdir=/mirror", base, "python", "mirror.py")
    url = f"https://me:{password}@127.0.0.1:{MIRROR_PORT}"

    with engine.serving(MIRROR_PORT, *server, str(MIRROR_PORT), password, network="host"):
        settings = {
            "PIP_CERT": str(tmp_path / "trusted.crt"),
            "PIP_EXTRA_INDEX_URL": f"{url}/extra",
            "PIP_FIND_LINKS": " ",
        }
        image = checkout.make(
            "images", IMAGES="vision", ZOO="true", TORCH_INDEX=f"{url}/pytorch", **settings
        )["vision"]

    code = (
        "import timm, torch, torchvision; print(torch.__version__, torchvision.__version__, timm.__version__)"
    )
    assert engine.run(image, "python", "-c", code).stdout.split() == [f"{torch}+madeup", "0.1+madeup", "99"]
    private = [password, f"127.0.0.1:{MIRROR_PORT}", certificate.splitlines()[-3]]
    assert engine.texts_in(image, [*private, "served by the private mirror"]) == {
        "served by the private mirror"
    }
