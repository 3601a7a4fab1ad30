"""An ONNX graph under ONNX Runtime, as a torch module that takes the place of the one that was exported."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from cloudletbench.errors import InputError

BATCH_NORM = "BatchNormalization"
_PLAIN_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)

_Values = dict[str, NDArray[Any]]


def onnx_library(name: str) -> Any:
    """Imported only where a model is quantised, since they add to every run's memory."""
    # Its official builds send telemetry unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"quantisation needs {error.name}: pip install 'cloudletbench[vision]'") from error


@dataclass(frozen=True)
class _Piece:
    """The part of a graph up to one of its BatchNorm layers, or up to its end."""

    session: Any
    """None where nothing is computed between two layers."""
    inputs: list[str]
    outputs: list[str]
    keeps: frozenset[str]
    """The values that are still needed after it."""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Nothing changes it.

    def run(self, values: _Values) -> _Values:
        if self.session:
            given = {name: values[name] for name in self.inputs}
            values = values | dict(zip(self.outputs, self.session.run(self.outputs, given), strict=True))
        return {name: value for name, value in values.items() if name in self.keeps}


class OnnxModule(nn.Module):
    """A BatchNorm node that names a layer of the `original` is cut out of the graph, and runs in torch.

    So methods find that layer, and their rules for its statistics hold as they do in a float model.
    """

    def __init__(self, graph: bytes, original: nn.Module, example: Tensor) -> None:
        super().__init__()
        onnx = onnx_library("onnx")
        model = onnx.load_from_string(graph)
        nodes = model.graph.node
        cuts = [node for node in nodes if node.op_type == BATCH_NORM and node.doc_string]
        names = list(dict.fromkeys(node.doc_string for node in cuts))
        self.norms = nn.ModuleList(_plain(original.get_submodule(name)) for name in names)
        self._cuts = [(names.index(node.doc_string), node.input[0], node.output[0]) for node in cuts]
        self._input, self._outputs = model.graph.input[0].name, [each.name for each in model.graph.output]
        self._pieces, self.graph_bytes = _pieces(model, cuts)
        # A range that was measured over a batch would let an image's prediction depend on the others.
        self._one_by_one = any(node.op_type == "DynamicQuantizeLinear" for node in nodes)
        with torch.no_grad():
            structure = pytree.tree_structure(original(example))
        # In a closure, since torch warns of each copy of a structure.
        self._structured: Callable[[list[Tensor]], Any] = lambda results: pytree.tree_unflatten(
            results, structure
        )
        self.place = nn.Parameter(torch.empty(0))  # A model finds its device by a parameter.

    def forward(self, inputs: Tensor) -> Any:
        parts = inputs.detach().chunk(len(inputs) if self._one_by_one else 1)
        values = [{self._input: part.contiguous().numpy()} for part in parts]
        for piece, (layer, before, after) in zip(self._pieces, self._cuts, strict=False):
            values = [piece.run(own) for own in values]
            with torch.no_grad():
                normalised = self.norms[layer](_joined(values, before)).contiguous()
            for own, part in zip(values, normalised.chunk(len(values)), strict=True):
                own[after] = part.numpy()
        values = [self._pieces[-1].run(own) for own in values]
        results = [_joined(values, name) for name in self._outputs]
        for result in results if torch.is_grad_enabled() else ():
            # Or a method would train the head alone, and seem to have trained the model.
            result.requires_grad_().register_hook(_refuse_gradient)  # type: ignore[no-untyped-call]
        return self._structured(results)


def _refuse_gradient(_: Tensor) -> None:
    raise InputError("the method asks for gradients, and a model under ONNX Runtime has none")


def _joined(values: list[_Values], name: str) -> Tensor:
    parts = [own[name] for own in values]
    return torch.from_numpy(parts[0] if len(parts) == 1 else np.concatenate(parts))


def _plain(layer: Any) -> nn.Module:
    """Without what a subclass adds, such as timm's activation, which is in the graph."""
    kind = next((kind for kind in _PLAIN_NORMS if isinstance(layer, kind)), None)
    if kind is None:
        raise InputError(f"a {type(layer).__name__} cannot adapt beside ONNX Runtime; use plain BatchNorm")
    plain = kind(layer.num_features, layer.eps, layer.momentum, layer.affine).eval()
    plain.load_state_dict({name: layer.state_dict()[name] for name in plain.state_dict()})
    return plain


def _pieces(model: Any, cuts: list[Any]) -> tuple[list[_Piece], int]:
    """And the bytes of their graphs."""
    onnx, graph = onnx_library("onnx"), model.graph
    producers = {name: node for node in graph.node for name in node.output}
    varying = {graph.input[0].name}
    for node in graph.node:
        if not varying.isdisjoint(node.input):
            varying.update(node.output)
    known = {graph.input[0].name, *(node.output[0] for node in cuts)}
    goals = [*([node.input[0]] for node in cuts), [each.name for each in graph.output]]
    traced = []
    for wanted in goals:
        inputs, computed = _trace_back(wanted, known, varying, producers)
        # Each piece dequantises for itself, or ONNX Runtime would not see that its operators are int8.
        known |= {name for name in computed if producers[name].op_type != "DequantizeLinear"}
        traced.append((inputs, computed, wanted))
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model)) if cuts else None
    pieces, size, needed = list[_Piece](), 0, set[str]()
    for inputs, computed, wanted in reversed(traced):
        keeps = frozenset(needed.union(wanted))
        outputs, session = sorted(computed & keeps), None
        if outputs:
            own = extractor.extract_model(inputs, outputs) if extractor else model
            session, size = _session(own), size + own.ByteSize()
        pieces.insert(0, _Piece(session, inputs, outputs, keeps))
        needed = set(keeps - computed).union(inputs)
    return pieces, size


def _trace_back(
    wanted: list[str], known: set[str], varying: set[str], producers: Mapping[str, Any]
) -> tuple[list[str], set[str]]:
    """The known values that `wanted` follows from, and those in between."""
    inputs, computed, waiting = set[str](), set[str](), list(wanted)
    while waiting:
        if (name := waiting.pop()) in known:
            inputs.add(name)
        elif name in varying and name not in computed:
            computed.add(name)
            waiting += producers[name].input
    return sorted(inputs), computed


def _session(model: Any) -> Any:
    runtime = onnx_library("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    # Each piece has its own threads and arena, which would spin and hold memory while another runs.
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # On x86 without VNNI, weights of 8 bits overflow the fast kernel. This takes the exact one for them.
    options.add_session_config_entry("session.x64quantprecision", "1")
    # A session that is given bytes keeps them, besides its own copy of the weights.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "piece.onnx")).write_bytes(model.SerializeToString())
        return runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
