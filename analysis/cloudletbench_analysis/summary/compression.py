"""A compressed model beside the one that it was made from, as tables for the terminal and the report."""

from collections.abc import Iterator
from typing import NamedTuple

from cloudletbench.results.adaptation import Size
from cloudletbench.results.device import ModelCost, QuantisationInfo
from cloudletbench.results.summary import PointSummary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.summary.device_messages import format_figure

HEADINGS = ("Size", "Latency", "Speed", "On the source", "On the targets")
"""The scores are those of the models before they adapt."""
PRUNING_HEADINGS = ("Parameters", "Operations", "Size", "Latency", "On the source")


class Comparison(NamedTuple):
    description: str
    rows: list[tuple[str, ...]]
    """What ran the model, and a cell for each heading."""


def compare_with_float(point: PointSummary) -> Comparison | None:
    """On the device, of means over the runs. When serving, of what the first instance measured."""
    stages: tuple[Size | ModelCost | None, ...]
    if device := point.device:
        record, metric = device.runs[0].model, device.metric
        stages = device.model.unquantised, device.model.exported, device.model
        on_targets = device.scores.unquantised, None, device.scores.source
    elif point.served and point.served.instances:
        record, metric = point.served.instances[0].model, point.served.instances[0].method.metric
        stages, on_targets = (record.unquantised, record.exported, record.cost), (None, None, None)
    else:
        return None
    if not (record.quantisation and (first := stages[0])):
        return None
    last = "float" if record.quantisation.mode == "float" else "int8"
    names = "float, PyTorch", "float, ONNX Runtime", f"{last}, ONNX Runtime"
    rows: list[tuple[str, ...]] = [
        (
            name,
            _cell("model.sizeBytes", own.size_bytes),
            _cell("model.latencyMs", own.latency_ms),
            f"{first.latency_ms / own.latency_ms:.2f}x" if first.latency_ms and own.latency_ms else "-",
            # The source has no unknown class, and so no H-score.
            _cell("metrics.source", own.validation.get(metric, own.validation.get("accuracy"))),
            _cell("metrics.targets", score),
        )
        for name, own, score in zip(names, stages, on_targets, strict=True)
        if own
    ]
    return Comparison(", ".join(_describe(record.quantisation)), rows)


def compare_with_whole(point: PointSummary) -> list[tuple[str, ...]]:
    """The whole model and the pruned one, each with a cell for the PRUNING_HEADINGS. Empty if not pruned."""
    if (stages := _pruning_stages(point)) is None:
        return []
    metric = point.device.metric if point.device else point.served and point.served.instances[0].method.metric
    return [
        (
            name,
            _cell("model.parameters", own.parameters and float(own.parameters)),
            _cell("model.operations", own.operations),
            _cell("model.sizeBytes", own.size_bytes),
            _cell("model.latencyMs", own.latency_ms),
            _cell("metrics.source", own.validation.get(metric or "", own.validation.get("accuracy"))),
        )
        for name, own in zip(("whole", "pruned"), stages, strict=True)
    ]


def _pruning_stages(point: PointSummary) -> tuple[Size | ModelCost, Size | ModelCost] | None:
    whole: Size | ModelCost | None
    pruned: Size | ModelCost
    if point.device:
        whole, pruned = point.device.model.uncompressed, point.device.model.unquantised or point.device.model
    elif point.served and point.served.instances:
        record = point.served.instances[0].model
        whole, pruned = record.uncompressed, record.unquantised or record.cost
    else:
        return None
    # A model that is only quantised has an uncompressed one too.
    return (whole, pruned) if whole and whole.parameters != pruned.parameters else None


def _cell(field: str, value: float | None) -> str:
    return "-" if value is None else format_figure(field, value)


def _describe(info: QuantisationInfo) -> Iterator[str]:
    yield info.mode
    if info.calibration_images:
        yield f"calibrated on {count_of(info.calibration_images, 'source image')}"
    if info.weight_bits:
        yield f"{info.weight_bits}-bit weights"
    if info.batch_norm_layers:
        yield f"{count_of(info.batch_norm_layers, 'BatchNorm layer')} left to PyTorch"
