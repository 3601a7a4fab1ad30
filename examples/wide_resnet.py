"""WRN-28-10 (Zagoruyko and Komodakis, 2016), with the layers' names that RobustBench's checkpoints have."""

from collections import OrderedDict

from torch import Tensor, nn


def convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.bn1, self.conv1 = nn.BatchNorm2d(inputs), convolution(inputs, outputs, stride=stride)
        self.bn2, self.conv2 = nn.BatchNorm2d(outputs), convolution(outputs, outputs)
        self.convShortcut = convolution(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, maps: Tensor) -> Tensor:
        activated = self.bn1(maps).relu()
        branch: Tensor = self.conv2(self.bn2(self.conv1(activated)).relu())
        return branch.add(self.convShortcut(activated) if self.convShortcut else maps)


def make(num_classes: int, depth: int = 28, widening: int = 10) -> nn.Module:
    """It takes colours from 0 to 1 as they are, as those checkpoints do."""
    width = 16
    layers = OrderedDict[str, nn.Module](conv1=convolution(3, width))
    for number, (channels, stride) in enumerate([(16, 1), (32, 2), (64, 2)], start=1):
        wider = channels * widening
        rest = (Residual(wider, wider, 1) for _ in range((depth - 4) // 6 - 1))
        group = nn.Sequential(Residual(width, wider, stride), *rest)
        layers[f"block{number}"], width = nn.Sequential(OrderedDict(layer=group)), wider
    layers.update(bn1=nn.BatchNorm2d(width), relu=nn.ReLU(), pool=nn.AdaptiveAvgPool2d(1))
    layers.update(flatten=nn.Flatten(), fc=nn.Linear(width, num_classes))
    return nn.Sequential(layers)
