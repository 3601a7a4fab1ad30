"""Exports a model's body to ONNX, and quantises it to int8. The head and the decoding stay in torch."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils import _pytree as pytree

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench_vision.models.base import BodyAndHead, Model
from cloudletbench_vision.models.detector import AnchoredDetector
from cloudletbench_vision.models.runtime import BATCH_NORM, OnnxModule, onnx_library
from cloudletbench_vision.models.weights import first_line
from cloudletbench_vision.scenario import Image

LIBRARIES = ("onnx", "onnx-ir", "onnxruntime", "onnxscript")
_CALIBRATION_BATCH = 8
_TOLERANCE = 1e-3
"""Of the exported graph against torch, as a share of the greatest output."""


class Exporter:
    def __init__(self, model: Model, name: str, images: Sequence[Image], *, folds: bool) -> None:
        """It takes three `images`. If it `folds`, BatchNorm becomes part of the layers before it."""
        if not isinstance(model, BodyAndHead):
            raise InputError("only a plain torch.nn.Module can be quantised, and this is a Model of its own")
        self._model, self._name, self._folds = model, name, folds
        self._examples = self._body_inputs(images)

    @property
    def is_transformer(self) -> bool:
        """Their activations have outliers, which a range from calibration serves badly."""
        return any(isinstance(layer, nn.LayerNorm) for layer in self._model.modules())

    def running(self, graph: bytes) -> Model:
        """A copy of the model, with `graph` for its body."""
        model = self._model
        with self._blaming("run by ONNX Runtime"):
            body = OnnxModule(graph, model.body, self._examples[:1])
        if isinstance(model, AnchoredDetector):  # Its resizing and its anchors belong to the network.
            network = model.body.network
            emptied = {id(part): nn.Identity() for part in (network.backbone, network.head)}
            body.network = copy.deepcopy(network, emptied)
        return copy.deepcopy(model, {id(model.body): body}).eval()

    def exported(self) -> bytes:
        """In float, for batches of any size."""
        body, passes = self._model.body, onnx_library("onnx_ir.passes.common")
        onnx_library("onnxscript")
        with self._blaming("exported to ONNX"):
            batch = {0: torch.export.Dim.DYNAMIC}
            program: Any = torch.onnx.export(
                body,
                (self._examples[:2],),
                dynamo=True,
                dynamic_shapes=(batch,),
                optimize=False,
                verbose=False,
            )
            kept = {} if self._folds else _batch_norm_nodes(program.model.graph, body)
            for node in kept:
                node.domain = "cloudletbench"  # The optimiser folds only what it knows.
            program.optimize()
            passes.ClearMetadataAndDocStringPass()(program.model)  # Stack traces, with this machine's paths.
            for node, layer in kept.items():
                node.domain, node.doc_string = "", layer
            graph: bytes = program.model_proto.SerializeToString()
            self._check(graph, {body.get_submodule(layer) for layer in kept.values()})
        return graph

    def static(self, graph: bytes, images: Iterator[Image], bits: int) -> bytes:
        """Activations get the ranges that they have on `images`."""
        tools, model = onnx_library("onnxruntime.quantization"), _parsed(graph)
        name = model.graph.input[0].name

        def next_inputs() -> dict[str, Any] | None:
            batch = [image for _, image in zip(range(_CALIBRATION_BATCH), images, strict=False)]
            return {name: self._body_inputs(batch).numpy()} if batch else None

        # The second group spares a way through float between two convolutions, where they are neighbours.
        kinds = ["Conv", "Gemm", "MatMul", "Relu", "Clip", "MaxPool"]
        kinds += ["Add", "Concat"] if self._folds and not self.is_transformer else []
        return self._quantised(
            tools.quantize_static,
            model,
            calibration_data_reader=SimpleNamespace(get_next=next_inputs),
            quant_format=tools.QuantFormat.QDQ,
            op_types_to_quantize=kinds,
            activation_type=tools.QuantType.QUInt8,
            per_channel=True,
            reduce_range=bits == 7,
            extra_options={"MatMulConstBOnly": True},
        )

    def dynamic(self, graph: bytes, bits: int) -> bytes:
        """Activations get their ranges from each image."""
        tools = onnx_library("onnxruntime.quantization")
        # Its convolution is four times as slow with signed weights. Unsigned ones cannot overflow.
        options = {"op_types_to_quantize": ["Conv"], "weight_type": tools.QuantType.QUInt8}
        graph = self._quantised(tools.quantize_dynamic, _with_equal_filters(_parsed(graph)), **options)
        options = {"op_types_to_quantize": ["MatMul"], "per_channel": True, "reduce_range": bits == 7}
        return self._quantised(tools.quantize_dynamic, _parsed(graph), **options)

    def _quantised(self, tool: Any, model: Any, **options: Any) -> bytes:
        with self._blaming("quantised"), tempfile.TemporaryDirectory() as folder:
            tool(model, file := Path(folder, "int8.onnx"), **options)
            return file.read_bytes()

    def check_quantised(self, graph: bytes) -> bytes:
        """The tools leave alone what they do not know, and float would then pass for int8."""
        if not any(node.op_type.endswith("QuantizeLinear") for node in _parsed(graph).graph.node):
            raise InputError(f"{self._name} has no convolution or linear layer to quantise before its head")
        return graph

    def _body_inputs(self, images: Sequence[Image]) -> Tensor:
        inputs = self._model.inputs(images)
        if isinstance(self._model, AnchoredDetector):
            inputs = self._model.body.network.transform(list(inputs))[0].tensors
        return inputs.contiguous()

    def _check(self, graph: bytes, kept: set[nn.Module]) -> None:
        """A trace can fix what the code decides for each input, and would then be wrong without an error."""
        body, ran = self._model.body, set[nn.Module]()
        exported = OnnxModule(graph, body, self._examples[:1])
        with ExitStack() as hooks, torch.no_grad():
            for layer in body.modules():
                if isinstance(layer, _BatchNorm) and layer.track_running_stats:
                    hooks.enter_context(layer.register_forward_pre_hook(lambda own, _: ran.add(own)))
            for inputs in (self._examples, self._examples[-1:]):
                results = (pytree.tree_leaves(module(inputs.clone())) for module in (body, exported))
                for wanted, found in zip(*results, strict=True):
                    limit = _TOLERANCE * float(wanted.abs().max())
                    if wanted.shape != found.shape or not torch.allclose(wanted, found, 0, limit):
                        raise ValueError("the graph gives other outputs than the model")
        if not self._folds and ran - kept:
            raise ValueError("some of its BatchNorm layers are lost in the graph, and could not adapt")

    @contextmanager
    def _blaming(self, action: str) -> Iterator[None]:
        """The tools raise anything, and log advice that a user cannot act on."""
        level = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (CloudletbenchError, MemoryError):
            raise
        except Exception as error:
            cause = first_line(error.__cause__ or error)[:300]
            raise InputError(f"{self._name} cannot be {action}: {cause}; leave quantisation out") from error
        finally:
            logging.disable(level)


def _parsed(graph: bytes) -> Any:
    return onnx_library("onnx").load_from_string(graph)


def _with_equal_filters(model: Any) -> Any:
    """Each filter gets a greatest weight of 1, and its size is multiplied back afterwards.

    ConvInteger has one scale for all filters, under which small ones would round to nothing.
    """
    onnx, graph, nodes = onnx_library("onnx"), model.graph, []
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        nodes.append(node)
        if node.op_type != "Conv" or not set(node.input[1:]) <= set(constants):
            continue
        output, (weights, *bias) = node.output[0], (constants[name] for name in node.input[1:])
        sizes = abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True).clip(min=1e-12)
        values = [sizes[..., 0], weights / sizes, *(each / sizes.ravel() for each in bias)]
        names = [f"{output}.{part}" for part in ("sizes", "weight", "bias")[: len(values)]]
        graph.initializer.extend(map(onnx.numpy_helper.from_array, values, names))
        node.input[1:], node.output[0] = names[1:], f"{output}.equal"
        nodes.append(onnx.helper.make_node("Mul", [node.output[0], names[0]], [output], f"{output}.sized"))
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model


def _batch_norm_nodes(graph: Any, body: nn.Module) -> dict[Any, str]:
    """With the name of each one's layer, which its mean bears."""
    modules = body.named_modules(remove_duplicate=False)
    layers = {f"{name}.running_mean": name for name, layer in modules if isinstance(layer, _BatchNorm)}
    means = {node: node.inputs[3].name for node in graph if node.op_type == BATCH_NORM}
    return {node: layers[mean] for node, mean in means.items() if mean in layers}
