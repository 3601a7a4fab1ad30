"""DETR (Carion et al., 2020) from the transformers library. Each of its queries is a row of the output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cloudletbench.errors import InputError
from cloudletbench_vision.models.base import Model, Output, Preprocessing, as_tensor
from cloudletbench_vision.models.classes import KnownClasses
from cloudletbench_vision.models.detector import BoxModel
from cloudletbench_vision.models.libraries import downloading, library
from cloudletbench_vision.models.networks import Normalise, Request, take_out
from cloudletbench_vision.models.weights import load_weights
from cloudletbench_vision.scenario import Boxes, Image, Label


class _Queries(nn.Module):
    """Gives the decoder's state for each query, as a map of one row."""

    def __init__(self, network: Any, normalise: Normalise, own_sizes: bool) -> None:
        super().__init__()
        self.normalise, self.network, self._own_sizes = normalise, network, own_sizes

    def forward(self, inputs: Tensor) -> Tensor:
        pixels = self.normalise(inputs)
        # Even masked, padding changes the boxes, and the change would pass for a method's gain.
        batches = map(_unpadded, pixels) if self._own_sizes else [pixels]
        states = torch.cat([self.network.model(pixel_values=batch)[0] for batch in batches])
        return states.transpose(1, 2)[:, :, None]


def _unpadded(pixels: Tensor) -> Tensor:
    """As a batch of one. Padding has the mean colour, and no pixel of 8 bits has just that."""
    real = pixels.ne(0).any(0)
    return pixels[None, :, : int(real.any(1).sum()), : int(real.any(0).sum())]


class Detr(BoxModel):
    """Its BatchNorm stays frozen: the backbone was trained around ImageNet's statistics, not its own."""

    body: _Queries
    learning_rate = 2e-5

    def __init__(self, network: Any, normalise: Normalise, request: Request) -> None:
        head = take_out(network, "class_labels_classifier")
        super().__init__(_Queries(network, normalise, request.own_sizes), head, head.out_features - 1)
        self._size = request.size

    def inputs(self, images: Sequence[Image]) -> Tensor:
        each = [as_tensor([image], self.device)[0] for image in self.preprocessed(images)]
        height, width = (max(image.shape[side] for image in each) for side in (1, 2))
        batch = self.body.normalise.mean.repeat(len(each), height, width, 1).movedim(-1, 1)
        for padded, image in zip(batch, each, strict=True):
            padded[:, : image.shape[1], : image.shape[2]] = image
        return batch

    def forward(self, inputs: Tensor) -> Output:
        output = super().forward(inputs)
        centres, sides = self.body.network.bbox_predictor(output.features).sigmoid().chunk(2, 1)
        corners = torch.cat([centres - sides / 2, centres + sides / 2], 1)
        return replace(output, size=self._size, boxes=corners * self._scale(corners))

    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        assert output.boxes is not None
        network, targets = self.body.network, []
        for label in labels:
            assert isinstance(label, Boxes)
            usable = (label.corners[:, 2:] > label.corners[:, :2]).all(1) & ~label.is_crowd
            boxes = self._centred(output.boxes.new_tensor(label.corners[usable]))
            targets.append(
                {"class_labels": torch.tensor(label.classes[usable]).to(self.device), "boxes": boxes}
            )
        network.config.num_labels, network.config.auxiliary_loss = self.classes, False
        logits, boxes = output.by_image(output.logits), output.by_image(self._centred(output.boxes))
        loss: Tensor = network.loss_function(logits, targets, self.device, boxes, network.config)[0]
        return loss

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        """Every query's box, with none suppressed, as its authors evaluate it."""
        return [Boxes(*rows) for rows in self.candidates(output, reject_below)]

    def _scale(self, like: Tensor) -> Tensor:
        return like.new_tensor(self._size[::-1] * 2)

    def _centred(self, corners: Tensor) -> Tensor:
        starts, ends = (corners / self._scale(corners)).chunk(2, 1)
        return torch.cat([(starts + ends) / 2, ends - starts], 1)


def detr_classes(model: str) -> KnownClasses:
    labels = _config(model).id2label
    return KnownClasses([labels[number] for number in range(len(labels))], model)


def detr_model(request: Request) -> Model:
    transformers, name = library("transformers"), _repository(request.name)
    if request.task != "detection":
        raise InputError(f"{request.name} is a model for detection, not for {request.task}")
    options = dict(request.parameters)
    size = {"size": options.pop("size")} if "size" in options else {}
    if size and not request.own_sizes:
        raise InputError("modelParameters.size is for resize: model; otherwise the imageSize is the size")
    config = _config(request.name)
    if unknown := [option for option in options if not hasattr(config, option)]:
        raise InputError(f"{request.name} has no parameter {unknown[0]}")
    config.update(options)
    with downloading(request.name):
        processor = transformers.AutoImageProcessor.from_pretrained(name, **size)
        kind = transformers.DetrForObjectDetection
        network = kind.from_pretrained(name, config=config) if request.published else kind(config)
    if not (request.published and request.keeps_head):
        network.class_labels_classifier = nn.Linear(config.d_model, len(request.classes) + 1)
    if request.state is not None:
        load_weights(network, request.state, new_classes=request.new_classes)
    if (outputs := network.class_labels_classifier.out_features - 1) != len(request.classes):
        raise InputError(
            f"weights.classes has {len(request.classes)} names, and the weights have {outputs} classes"
        )
    model = Detr(network, Normalise(processor.image_mean, processor.image_std, any_layout=True), request)
    if request.own_sizes:
        model.preprocessing = _resizing(processor, request.size)
    return model.eval()


def _resizing(processor: Any, size: tuple[int, int]) -> Preprocessing:
    only = {"do_rescale": False, "do_normalize": False, "do_pad": False, "input_data_format": "channels_last"}

    def resized(image: Image) -> Image:
        return np.moveaxis(np.asarray(processor(images=image, **only)["pixel_values"][0], np.uint8), 0, -1)

    edges = ", ".join(f"{name} {pixels}" for name, pixels in dict(processor.size).items() if pixels)
    return Preprocessing(resized, f"resized to {edges}", label_size=size)


def _repository(name: str) -> str:
    return name.removeprefix("transformers/")


def _config(name: str) -> Any:
    with downloading(name):
        config = library("transformers").AutoConfig.from_pretrained(
            _repository(name), trust_remote_code=False
        )
    if "DetrForObjectDetection" not in (config.architectures or ()):
        raise InputError(
            f"{name} is a {config.model_type}, and of transformers' models only DETR for detection is built "
            "in: take timm's, or wrap it in a factory of your own"
        )
    return config
