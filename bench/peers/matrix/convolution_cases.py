"""Convolutions with channels last, against cuDNN."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch

from .work import Call, Case, Expectation, Work, empty, normal, peer, some_of

SAMPLED_IMAGES = 3


@dataclass(frozen=True)
class Layer:
    """Images and filters are square, and the padding keeps the size at a stride of 1."""

    side: int
    inputs: int
    outputs: int
    taps: int
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    images: int = 64

    @property
    def settings(self) -> dict[str, int]:
        padding = self.dilation * (self.taps // 2)
        return {"stride": self.stride, "padding": padding, "dilation": self.dilation, "groups": self.groups}

    @property
    def name(self) -> str:
        options = {"s": self.stride, "d": self.dilation, "g": self.groups}
        suffix = "".join(f"{letter}{value}" for letter, value in options.items() if value > 1)
        return f"{self.side}/{self.inputs}-{self.outputs}/{self.taps}x{self.taps}{suffix}"


def resnet50() -> list[Layer]:
    """Its distinct layers, with each stage's stride on the 3 x 3 convolution, as in torchvision."""
    layers = [Layer(224, 3, 64, 7, 2)]
    side, inputs = 56, 64
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [
            Layer(side, inputs, width, 1),
            Layer(side, width, width, 3, stride),
            Layer(side, inputs, 4 * width, 1, stride),
        ]
        side, inputs = side // stride, 4 * width
        layers += [Layer(side, width, inputs, 1), Layer(side, inputs, width, 1), Layer(side, width, width, 3)]
    return list(dict.fromkeys(layers))


OTHERS = (
    *(replace(Layer(56, 64, 64, 3), images=images) for images in (1, 13)),
    *(replace(Layer(14, 256, 256, 3), images=images) for images in (1, 13)),
    Layer(65, 512, 256, 3, dilation=6, images=4),
    Layer(56, 128, 128, 3, groups=32),
    Layer(14, 512, 512, 3, groups=32),
    Layer(56, 144, 144, 3, groups=144),
)


def convolution(layer: Layer) -> Work:
    torch.backends.cudnn.benchmark = True
    side = (layer.side - 1) // layer.stride + 1
    y = empty(layer.images, side, side, layer.outputs)
    x = normal(layer.images, layer.side, layer.side, layer.inputs)
    w = normal(layer.outputs, layer.taps, layer.taps, layer.inputs // layer.groups)

    def theirs(images: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
        """These permutations are views, in PyTorch's channels_last format."""
        operands = (images.permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2))
        return torch.nn.functional.conv2d(*operands, **layer.settings).permute(0, 2, 3, 1)

    sampled = some_of(layer.images, SAMPLED_IMAGES)

    def reference() -> list[torch.Tensor]:
        with torch.backends.cudnn.flags(enabled=False):
            return [theirs(x[sampled].double(), w.double())]

    expectation = Expectation([y], lambda result: result[sampled], reference)
    ours = Call("conv2d", [(y, x, w)], layer.settings)
    return Work(2 * y.numel() * w[0].numel(), expectation, ours, [peer("cuDNN", partial(theirs, x, w))])


def cases() -> Iterator[Case]:
    for layer in resnet50():
        yield Case(f"conv/resnet50/{layer.name}", partial(convolution, layer), {("cuDNN",): None})
    for layer in OTHERS:
        yield Case(f"conv/batch_{layer.images}/{layer.name}", partial(convolution, layer), {("cuDNN",): None})
