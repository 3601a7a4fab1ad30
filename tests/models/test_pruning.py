import pytest
import torch
from torch import nn

from cloudletbench.errors import InputError
from cloudletbench.resources.models import Pruning
from cloudletbench_vision.models.base import Classifier
from cloudletbench_vision.models.pruning import prune
from cloudletbench_vision.models.small import convolution, small_model
from cloudletbench_vision.models.source import count_operations
from tests.models.support import BRIEF, TASKS, MemoryCache, made, tiny

HALF = Pruning()


class Joined(nn.Module):
    """Concatenation, a residual sum, and a grouped and a depthwise convolution."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.third = convolution(3, 8), convolution(8, 4), convolution(12, 8)
        self.grouped = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=2), nn.BatchNorm2d(8))
        self.depthwise = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.BatchNorm2d(8))

    def forward(self, inputs):
        first = self.first(inputs)
        third = self.third(torch.cat([first, self.second(first)], 1))
        return (third + self.depthwise(self.grouped(third))).mean((2, 3))


def silence_every_other_channel(model):
    for layer in model.body.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear | nn.modules.batchnorm._BatchNorm):
            layer.weight.data[::2] = 0
            if layer.bias is not None:
                layer.bias.data.normal_()[::2] = 0


@pytest.mark.parametrize("task", [*TASKS, "joined"])
def test_removing_silent_channels_changes_no_output(task):
    torch.manual_seed(0)
    model = Classifier(Joined(), nn.Linear(8, 3), 3) if task == "joined" else small_model(task, 3, (32, 32))
    inputs = torch.rand(2, 3, *([4] if task == "action" else []), 32, 32)
    silence_every_other_channel(model)
    before = model.eval()(inputs)
    prune(model, inputs, HALF)
    after = model(inputs)
    assert after.features.shape[1] == before.features.shape[1] // 2
    assert torch.allclose(after.logits, before.logits, atol=1e-5)
    assert task != "detection" or torch.allclose(after.boxes, before.boxes, atol=1e-4)


@pytest.mark.parametrize(("criterion", "removed"), [("l1", 0), ("l2", 1), ("fpgm", 2)])
def test_each_criterion_removes_its_own_filter(criterion, removed):
    filters = torch.tensor([[3, 0, 0], [-1.2, -1.2, -1.2], [4, 4, 0], [9, 9, 1], [4, 9, -1.0]])
    model = Classifier(nn.Sequential(nn.Flatten(), nn.Linear(3, 5)), nn.Linear(5, 2), 2)
    model.body[1].weight.data = filters.clone()
    prune(model, torch.rand(2, 3, 1, 1), Pruning.parse({"criterion": criterion, "ratio": "20%"}))
    assert model.body[1].weight.tolist() == [row for i, row in enumerate(filters.tolist()) if i != removed]


def test_operations_are_multiply_accumulates():
    model = Classifier(nn.Sequential(convolution(3, 4), nn.Flatten()), nn.Linear(4 * 32 * 32, 2), 2)
    assert count_operations(model, tiny().train.image(0)) == 32 * 32 * (3 * 9 * 4 + 4 * 2)


@pytest.mark.parametrize("task", TASKS)
def test_a_pruned_model_is_fine_tuned_and_costs_less(task):
    steps, cache = [], MemoryCache()
    settings = {"cache": cache, "compression": {"pruning": {"fineTune": BRIEF | {"epochs": 2}}}}
    source = made(tiny(task), on_loss=lambda *step: steps.append(step[:2]), **settings)
    cost, whole = source.record.cost, source.record.uncompressed
    assert steps == [(1, 1), (1, 2), (2, 2)]
    assert cost.parameters == sum(parameter.numel() for parameter in source.model.parameters())
    for measure in ("parameters", "operations", "size_bytes"):
        assert 0.24 < getattr(cost, measure) / getattr(whole, measure) < 0.36
    assert cost.latency_ms > 0 < whole.latency_ms
    again = made(tiny(task), **settings).record
    assert (again.cached, again.digest) == (True, source.record.digest)


def test_a_sweep_over_compression_trains_the_whole_model_once():
    cache = MemoryCache()
    whole = made(tiny(), cache=cache).record
    records = [
        made(tiny(), cache=cache, compression={"pruning": pruning | {"fineTune": {"epochs": 0}}}).record
        for pruning in ({"ratio": "0%"}, {"ratio": "25%"}, {"criterion": "l1"}, {"criterion": "fpgm"})
    ]
    assert (records[0].digest, records[0].uncompressed) == (whole.digest, None)
    assert len({record.digest for record in records}) == len(cache) == 4


def test_pruning_that_cannot_work_is_refused():
    class Fixed(nn.Sequential):
        def forward(self, inputs):
            return super().forward(inputs).mean((2, 3)) * torch.ones(8)

    inputs = torch.rand(2, 3, 8, 8)
    with pytest.raises(InputError, match="cannot be pruned: its code fixes"):
        prune(Classifier(Fixed(convolution(3, 8)), nn.Linear(8, 2), 2), inputs, HALF)
    with pytest.raises(InputError, match="removes no channel"):
        prune(small_model("detection", 2, (8, 8)), inputs, Pruning.parse({"ratio": "0.1%"}))
