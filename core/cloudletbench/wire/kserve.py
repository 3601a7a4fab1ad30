"""KServe's protocol v2 over gRPC. A reply becomes the JSON that the same model gives over HTTP."""

import functools
import math
import struct
from typing import Any, NamedTuple

import msgspec
import numpy as np
from google.protobuf.descriptor import Descriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.grpc import KServe
from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.grpc import SMALL_BYTES, Method, Said, parsed
from cloudletbench.wire.protobuf import File, SchemaError, listing, pool_of, text_or_base64

METADATA_METHOD = "inference.GRPCInferenceService/ModelMetadata"

# Each field is its type and its name, and they are numbered from 1. A * marks a list.
_TENSOR = "string name, string datatype, *int64 shape"
_HEAD = "string model_name, string model_version, string id, map parameters"
_MESSAGES = {
    "InferParameter": "bool bool_param, int64 int64_param, string string_param, double double_param, "
    "uint64 uint64_param",
    "InferTensorContents": "*bool bool_contents, *int32 int_contents, *int64 int64_contents, "
    "*uint32 uint_contents, *uint64 uint64_contents, *float fp32_contents, *double fp64_contents, "
    "*bytes bytes_contents",
    "InferTensor": f"{_TENSOR}, map parameters, InferTensorContents contents",
    "InferRequestedOutputTensor": "string name, map parameters",
    "ModelInferRequest": f"{_HEAD}, *InferTensor inputs, *InferRequestedOutputTensor outputs, "
    "*bytes raw_input_contents",
    "ModelInferResponse": f"{_HEAD}, *InferTensor outputs, *bytes raw_output_contents",
    "ModelStreamInferResponse": "string error_message, ModelInferResponse infer_response",
    "TensorMetadata": _TENSOR,
    "ModelMetadataRequest": "string name, string version",
    "ModelMetadataResponse": "string name, *string versions, string platform, *TensorMetadata inputs",
}
_REPLY_KEYS = ("model_name", "model_version", "id", "parameters", "outputs")
_OUTPUT_KEYS = ("name", "datatype", "shape", "parameters", "data")
_NUMBERS = {
    "BOOL": "?",
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")
_encode = msgspec.json.Encoder().encode


def _add_fields(message: Any, fields: str) -> None:
    for number, written in enumerate(fields.split(", "), 1):
        kind, name = written.removeprefix("*").split()
        field = message.field.add(name=name, number=number, label=FieldDescriptorProto.LABEL_OPTIONAL)
        if written.startswith("*") or kind == "map":
            field.label = FieldDescriptorProto.LABEL_REPEATED
        if kind == "map":
            entry = message.nested_type.add(name=(kind := "ParametersEntry"), options={"map_entry": True})
            _add_fields(entry, "string key, InferParameter value")
        if kind.islower():
            field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, kind


@functools.cache
def _service() -> ServiceDescriptor:
    file = File(name="kserve.proto", package="inference", syntax="proto3")
    for name, fields in _MESSAGES.items():
        _add_fields(message := file.message_type.add(name=name), fields)
        if name == "InferParameter":
            message.oneof_decl.add(name="parameter_choice")
            for field in message.field:
                field.oneof_index = 0
    methods = file.service.add(name="GRPCInferenceService").method
    for name in ("ModelInfer", "ModelMetadata"):
        methods.add(name=name, input_type=f"{name}Request", output_type=f"{name}Response")
    stream = methods.add(name="ModelStreamInfer", client_streaming=True, server_streaming=True)
    stream.input_type, stream.output_type = "ModelInferRequest", "ModelStreamInferResponse"
    service: ServiceDescriptor = pool_of([file]).FindServiceByName("inference.GRPCInferenceService")
    return service


class Input(NamedTuple):
    """The one that takes the JPEG."""

    name: str
    datatype: str
    shape: list[int]


def stated_input(kserve: KServe) -> Input | None:
    """None if the server has to be asked."""
    shape = [-1] if kserve.shape is None else kserve.shape
    return Input(kserve.input, kserve.datatype, shape) if kserve.input and kserve.datatype else None


def metadata_request(kserve: KServe) -> bytes:
    kind: Any = GetMessageClass(_service().methods_by_name["ModelMetadata"].input_type)
    return bytes(kind(name=kserve.model, version=kserve.version).SerializeToString())


def input_in(metadata: bytes, protocol: Protocol) -> Input:
    """Raises SchemaError."""
    assert protocol.grpc is not None and protocol.grpc.kserve is not None
    kserve = protocol.grpc.kserve
    kind: Any = GetMessageClass(_service().methods_by_name["ModelMetadata"].output_type)
    try:
        inputs = kind.FromString(metadata).inputs
    except DecodeError:
        inputs = []
    if not inputs:
        raise SchemaError(
            f"the server does not describe the inputs of {kserve.model}; "
            "set protocol.grpc.kserve.input and datatype"
        )
    given = [tensor.name for tensor in _request_of(protocol).inputs]
    fitting = [i for i in inputs if (i.name == kserve.input if kserve.input else i.name not in given)]
    if len(fitting) != 1:
        names = listing(f"{each.name} ({each.datatype})" for each in inputs)
        raise SchemaError(f"{kserve.model} has the inputs {names}; name one in protocol.grpc.kserve.input")
    [found] = fitting
    if (datatype := kserve.datatype or found.datatype) not in ("BYTES", "UINT8"):
        raise SchemaError(
            f"the input {listing([found.name])} of {kserve.model} is {listing([datatype])}, but a frame is a "
            "JPEG, as BYTES or UINT8; name a model or an ensemble that decodes it"
        )
    return Input(found.name, datatype, list(found.shape) if kserve.shape is None else kserve.shape)


def _request_of(protocol: Protocol) -> Any:
    return KServeMethod(protocol, None, None).sample


class KServeMethod(Method):
    def __init__(self, protocol: Protocol, accuracy: Accuracy | None, image: Input | None) -> None:
        """Without `image` it only checks the settings. Raises SchemaError."""
        assert protocol.grpc is not None and protocol.grpc.kserve is not None
        self._kserve, self._image = protocol.grpc.kserve, image
        name = "ModelStreamInfer" if self._kserve.stream else "ModelInfer"
        super().__init__(_service().methods_by_name[name], protocol, accuracy)

    def _prepare(self, request: Any, reply: Descriptor) -> None:
        self.sample = request
        taken = ["model_name", "model_version", "raw_input_contents", *["id"] * self.is_one_call]
        if given := [name for name in taken if getattr(request, name)]:
            raise SchemaError(f"protocol.grpc.request: {given[0]} is set for each frame; leave it out")
        for setting, path, _ in self._readings:
            if path and path[0] not in _REPLY_KEYS:
                raise SchemaError(f"{setting}: a KServe reply has no {path[0]}, only {listing(_REPLY_KEYS)}")
            is_inside = path[:1] == ["outputs"] and len(path) > 1
            if is_inside and (isinstance(path[1], str) or any(key not in _OUTPUT_KEYS for key in path[2:3])):
                raise SchemaError(
                    f"{setting}: write it like outputs[0].data[0]; an output has {listing(_OUTPUT_KEYS)}"
                )
        paths = [reading.path for reading in self._readings]
        self._read_outputs = {p[1] if len(p) > 1 else None for p in paths if p[:1] in ([], ["outputs"])}
        if (image := self._image) is None:
            return
        sized = [place for place, size in enumerate(image.shape) if size == -1][-1:]
        self._sized_at = sized[0] if sized and image.datatype == "UINT8" else None
        self._shape = [abs(size) for size in image.shape]
        if math.prod(self._shape) != 1 or (image.datatype == "UINT8" and not sized):
            raise SchemaError(
                f"the input {listing([image.name])} of {self._kserve.model} has the shape {image.shape}, "
                "which is not that of one JPEG: [1] as BYTES or [-1] as UINT8, after any batch of 1"
            )

    def encode(self, session: str, frame_id: int, jpeg: bytes | memoryview) -> bytes:
        image = self._image
        assert image is not None
        request = self._new_request(session, frame_id, len(jpeg))
        request.model_name, request.model_version = self._kserve.model, self._kserve.version or ""
        if self.is_one_call:
            request.id = str(frame_id)
        tensor = request.inputs.add(name=image.name, datatype=image.datatype, shape=self._shape)
        if self._sized_at is None:
            tensor.contents.bytes_contents.append(bytes(jpeg))
        else:
            tensor.shape[self._sized_at] = len(jpeg)
            if len(request.inputs) == 1:
                request.raw_input_contents.append(bytes(jpeg))
            else:  # Raw contents are for all inputs or for none.
                tensor.contents.uint_contents.extend(bytes(jpeg))
        encoded: bytes = request.SerializeToString()
        return encoded

    def _image_in(self, request: Any) -> bytes:
        assert self._image is not None
        raw = request.raw_input_contents
        for place, tensor in enumerate(request.inputs):
            if tensor.name == self._image.name and request.model_name == self._kserve.model:
                if place < len(raw):
                    return bytes(raw[place][_LENGTH.size * (tensor.datatype == "BYTES") :])
                contents = tensor.contents
                return b"".join(contents.bytes_contents[:1]) or bytes(
                    n & 0xFF for n in contents.uint_contents
                )
        return b""

    def decode(self, message: bytes) -> Said:
        reply = parsed(self._reply_type, message)
        if self.is_one_call:
            if reply.error_message:
                return Said(_encode({"id": reply.infer_response.id, "error": True}), reply.error_message)
            reply = reply.infer_response
        said = {"model_name": reply.model_name, "model_version": reply.model_version}
        if reply.id:
            said["id"] = reply.id
        raw, outputs, count = reply.raw_output_contents, [], len(reply.outputs)
        if raw and len(raw) != count:
            raise Unreadable(f"it has {count} outputs, and the contents of {len(raw)}")
        for place, tensor in enumerate(reply.outputs):
            output = {"name": tensor.name, "datatype": tensor.datatype, "shape": list(tensor.shape)}
            if len(message) <= SMALL_BYTES or not self._read_outputs.isdisjoint((None, place, place - count)):
                output["data"] = _unpacked(raw[place], tensor.datatype) if raw else _listed(tensor.contents)
            outputs.append(output | _parameters_of(tensor))
        return Said(_encode({**said, **_parameters_of(reply), "outputs": outputs}))


def _parameters_of(message: Any) -> dict[str, Any]:
    given = message.parameters
    values = {name: value for name in sorted(given) for _, value in given[name].ListFields()}
    return {"parameters": values} if values else {}


def _listed(contents: Any) -> list[Any]:
    values = [value for _, values in contents.ListFields() for value in values]
    return list(map(text_or_base64, values)) if contents.bytes_contents else values


def _unpacked(raw: bytes, datatype: str) -> list[Any]:
    """Flat, in row-major order. Raises Unreadable."""
    try:
        if datatype == "BYTES":
            return _strings(raw)
        if datatype == "BF16":  # The upper half of an FP32.
            numbers = (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            numbers = np.frombuffer(raw, _NUMBERS[datatype])
    except (KeyError, ValueError, struct.error):
        raise Unreadable(f"an output's {len(raw):,} bytes are no tensor of {listing([datatype])}") from None
    values: list[Any] = numbers.tolist()
    return values


def _strings(raw: bytes) -> list[str]:
    strings, end = [], 0
    while end < len(raw):
        start = end + _LENGTH.size
        if (end := start + _LENGTH.unpack_from(raw, end)[0]) > len(raw):
            raise ValueError("it is cut short")
        strings.append(text_or_base64(raw[start:end]))
    return strings
