"""protocol.grpc in manifests, whole runs and recordings, and KServe's tensors."""

import asyncio
import base64
import json
import re
import struct
import sys
import zlib
from pathlib import Path

import grpc
import numpy as np
import pytest
import yaml
from google.protobuf.message_factory import GetMessageClass
from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.footprint.identity import keeps_order
from cloudletbench.manifests import load_manifests
from cloudletbench.wire import kserve
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.protobuf import SchemaError
from cloudletbench_cli.simulation.experiment import refuse_unpredictable
from tests.plan.setups import make_setup
from tests.support import REPOSITORY
from tests.traces.recorder import recorder
from tests.traces.shades import write_experiment
from tests.traces.test_protocols import IMAGES, assert_recorded_and_followed
from tests.transports import rig
from tests.transports.scanner import SERVICE, compiled, schema

PAGE = (REPOSITORY / "docs/reference/grpc.md").read_text()
SCANNER = [sys.executable, str(rig.HERE / "scanner.py"), "$(PORT)"]
SCAN = {"method": f"{SERVICE}/Scan", "imageField": "image.content"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_documented_example_runs_with_a_descriptor_set_a_reference_and_the_tap(lab):
    for name, language in (("detector.proto", "proto"), ("detector.py", "python")):
        (lab.folder / name).write_text(*blocks(language))
    (lab.folder / "detector.protoset").write_bytes(compiled(lab.folder / "detector.proto"))
    whole, described, *others = (list(yaml.safe_load_all(block)) for block in blocks("yaml"))
    for [fragment] in others:
        rig.backend(fragment["protocol"])
    backend = whole[-1]["spec"]["backend"] | {"warmup": "0s"}
    backend["command"][0] = sys.executable
    backend["protocol"]["grpc"] |= described[0]["protocol"]["grpc"]

    result = lab.write(
        trace=rig.write_task(lab.folder / "task.trace"),
        population={"users": 2, "model": {"stream": {}}, "link": {"delay": "15ms"}},
        backend=backend,
        accuracy={"label": {"field": "label"}},
        shaping="model",
    ).run()

    point = result.point
    assert (point["frames"]["lost"], point["accuracy"]["mean"]) == (0, 1)
    assert min(point["feedbackPoor"]["uplinkMs"]["mean"], point["feedbackPoor"]["downlinkMs"]["mean"]) > 10
    (lab.folder / "detector.protoset").unlink()
    stored = load_manifests([lab.out / "manifests.yaml"]).experiment().spec.backend
    assert b"Findings" in stored.protocol.grpc.descriptor_set.content


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (lambda: schema().written, {}, None),
        (lambda: compiled(rig.HERE / "scanner.proto", "--include_source_info"), {}, None),
        (lambda: schema().written, {"method": f"/{SERVICE}.Scam"}, "its methods are lab.v1.Scanner/Scan,"),
        (lambda: schema().written, {"imageField": "photo"}, "its fields are image, image_base64"),
        (lambda: schema().written[:-9], {}, "not a descriptor set, or is cut short"),
        ((rig.HERE / "scanner.proto").read_bytes, {}, "protoc --include_imports"),
        (bytes, {}, "not a descriptor set"),
        (bytes, {"descriptorSet": {"path": "missing"}}, "No such file"),
        (bytes, {"descriptorSet": {"inline": base64.b64encode(b"text").decode()}}, "not a descriptor set"),
    ],
)
def test_validate_checks_a_descriptor_set(lab, cli, content, settings, message):
    (lab.folder / "set.pb").write_bytes(content())
    protocol = {"grpc": {**SCAN, "descriptorSet": {"path": "set.pb"}, **settings}}
    lab.write(backend={"endpoint": "grpc://127.0.0.1:1", "protocol": protocol})
    done = cli("validate", "lab.yaml")
    assert (done.status == 0) if message is None else (message in done.err), done


def test_kubectl_cannot_bring_a_path(lab, cli):
    protocol = {"grpc": {**SCAN, "descriptorSet": {"path": "set.pb"}}}
    lab.write(trace={"rendered": {}}, backend={"endpoint": "grpc://a:1", "protocol": protocol})
    assert "in Base64 as inline" in cli("validate", "--cluster", "lab.yaml").err


def test_a_pools_descriptor_set_is_read_too(lab):
    (lab.folder / "set.pb").write_bytes(schema().written)
    pool = {
        "name": "a",
        "command": SCANNER,
        "protocol": {"grpc": SCAN | {"descriptorSet": {"path": "set.pb"}}},
    }
    lab.write(backend={"pools": [pool]})
    [pool] = load_manifests([lab.folder / "lab.yaml"]).setup().spec.backend.pools
    assert b"ScanInParts" in pool.protocol.grpc.descriptor_set.content


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one of method, kserve"),
        ({"kserve": {"model": "m"}, "imageField": "a"}, "at most one of kserve, imageField"),
        (SCAN | {"idField": "id"}, "idField needs an id to repeat"),
        (SCAN | {"request": {"a": ["$(IMAGE_BASE64)"]}}, r"there is no \$\(IMAGE_BASE64\)"),
        (SCAN | {"metadata": [{"name": "grpc-timeout", "value": "1S"}]}, "belongs to gRPC itself"),
        (SCAN | {"metadata": [{"name": "authorization", "value": "x"}]}, "from valueFrom"),
        (SCAN | {"descriptorSet": {"inline": "service.pb"}}, "a file goes under path"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        rig.backend({"grpc": settings})


@pytest.mark.parametrize("method", ["Scan", "Upload", "Watch"])
def test_grpcios_own_client_is_recorded(cli, monkeypatch, method):
    def frame(image, number=0):
        return schema().Frame(image={"content": image}, frame_id=100 - number)

    async def client(url):
        coding = schema().Frame.SerializeToString, schema().Result.FromString
        async with grpc.aio.insecure_channel(
            url.removeprefix("grpc://"), compression=grpc.Compression.Gzip
        ) as channel:
            other = channel.unary_stream(f"/{SERVICE}/ScanInParts", *coding)
            assert [result async for result in other(frame(rig.jpeg(b"shows:2")))]
            path = f"/{SERVICE}/{method}"
            if method == "Watch":
                frames = [frame(image, number) for number, image in enumerate(IMAGES)]
                return [result async for result in channel.stream_stream(path, *coding)(iter(frames))]
            if method == "Upload":
                upload = channel.stream_unary(path, *coding)
                return [await upload(iter([frame(image[:2]), frame(image[2:])])) for image in IMAGES]
            return [await channel.unary_unary(path, *coding)(frame(image)) for image in IMAGES]

    settings = SCAN | {"method": f"{SERVICE}/{method}"}
    if method == "Watch":
        settings |= {"request": {"frameId": "$(FRAME)"}, "idField": "frameId"}
    protocol = {"grpc": settings, "feedback": rig.STEP_RULE}
    write_experiment(Path("study.yaml"), {"command": SCANNER, "protocol": protocol})
    done, results = recorder(cli, monkeypatch)(
        lambda url: asyncio.run(client(url)), "--backend", "study.yaml", "--fps", "2"
    )
    assert [r.crc for r in results] == [zlib.crc32(image[2 * (method == "Upload") :]) for image in IMAGES]
    assert_recorded_and_followed(cli, done)


def kserve_method(image=("image", "BYTES", [-1, 1]), **protocol):
    protocol = rig.backend({"grpc": {"kserve": {"model": "m"}}, **protocol}).protocol
    return kserve.KServeMethod(protocol, None, kserve.Input(*image))


def response(**fields):
    kind = GetMessageClass(kserve._service().methods_by_name["ModelInfer"].output_type)
    return kind(**fields).SerializeToString()


@pytest.mark.parametrize(
    ("datatype", "raw", "contents", "data"),
    [
        ("FP32", struct.pack("<2f", 0.5, -2), {"fp32_contents": [0.5, -2]}, [0.5, -2]),
        ("FP16", struct.pack("<e", 1.5), None, [1.5]),
        ("BF16", struct.pack("<f", 1.5)[2:], None, [1.5]),
        ("INT64", struct.pack("<q", -(2**60)), {"int64_contents": [-(2**60)]}, [-(2**60)]),
        ("BOOL", b"\1\0", {"bool_contents": [True, False]}, [True, False]),
        ("BYTES", b"\3\0\0\0cat\0\0\0\0", {"bytes_contents": [b"cat", b""]}, ["cat", ""]),
    ],
)
def test_a_kserve_output_is_data_whether_raw_or_typed(datatype, raw, contents, data):
    output = {"name": "out", "datatype": datatype, "shape": [len(data)]}
    forms = [response(outputs=[output], raw_output_contents=[raw])]
    forms += [response(outputs=[output | {"contents": contents}])] if contents else []
    for form in forms:
        assert json.loads(kserve_method().decode(form).content)["outputs"] == [output | {"data": data}]
    if datatype != "BOOL":
        with pytest.raises(Unreadable, match="no tensor"):
            kserve_method().decode(response(outputs=[output], raw_output_contents=[raw[:-1]]))


def test_only_the_outputs_that_rules_read_are_unpacked_from_a_large_reply():
    outputs = [{"datatype": "FP32"}] * 2
    large = response(outputs=outputs, raw_output_contents=[np.ones(9000, "<f4").tobytes(), bytes(4)])
    method = kserve_method(feedback={"step": {"field": "outputs[-1].data[0]"}})
    assert [output.get("data") for output in json.loads(method.decode(large).content)["outputs"]] == [
        None,
        [0],
    ]


@pytest.mark.parametrize("image", [("image", "BYTES", [-1, 1]), ("image", "UINT8", [-1, -1])])
def test_the_recorder_finds_the_image_in_a_kserve_request(image):
    method = kserve_method(image)
    assert method.frame_in(method.encode("session", 1, IMAGES[0])) == (IMAGES[0], None)


def test_a_kserve_input_of_pixels_and_a_path_that_no_reply_has_are_refused():
    with pytest.raises(SchemaError, match="not that of one JPEG"):
        kserve_method(("image", "UINT8", [-1, 224, 224, 3]))
    with pytest.raises(SchemaError, match=r"errorWhen: write it like outputs\[0\]\.data\[0\]"):
        kserve_method(errorWhen=[{"field": "outputs[0].contents", "present": True}])


@pytest.mark.parametrize(("method", "is_ordered"), [("Scan", False), ("Watch", True)])
def test_a_simulation_knows_which_methods_take_a_users_frames_in_order(method, is_ordered):
    grpc = SCAN | {"method": f"{SERVICE}/{method}"}
    described = grpc | {"descriptorSet": {"inline": base64.b64encode(schema().written).decode()}}
    known, unknown = (
        make_setup(
            population={"model": {"stream": {}}}, backend={"command": ["x"], "protocol": {"grpc": own}}
        )
        for own in (described, grpc)
    )
    refuse_unpredictable(known)
    assert keeps_order(known.spec.backend) == is_ordered
    with pytest.raises(InputError, match=r"give grpc\.descriptorSet"):
        refuse_unpredictable(unknown)
