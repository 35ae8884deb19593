"""ONNX operators in PyTorch. Inputs are positional, and attributes are keywords.

A form that is not covered raises, and the reference output is checked besides.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import torch
from onnx import NodeProto, TensorProto, helper
from torch import Tensor
from torch.nn import functional

from passline import SetupError

Numbers = list[int] | tuple[int, ...]
TYPES = {
    TensorProto.BOOL: torch.bool,
    TensorProto.UINT8: torch.uint8,
    TensorProto.INT32: torch.int32,
    TensorProto.INT64: torch.int64,
    TensorProto.FLOAT16: torch.float16,
    TensorProto.FLOAT: torch.float32,
}
WORTH_PLANNING = 2**26
"""Multiplications in a convolution. cuDNN plans each new size for 1 ms, or for 100 if it is depthwise."""


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _only(covered: object, what: str) -> None:
    if not covered:
        raise SetupError(f"the torch runtime lacks {what}. Choose another runtime")


def _window(
    *, strides: Numbers = (1, 1), pads: Numbers = (0, 0, 0, 0), dilations: Numbers = (1, 1), **rest: Any
) -> tuple[Numbers, Numbers, Numbers]:
    _only(pads[:2] == pads[2:] and rest.get("auto_pad", b"NOTSET") == b"NOTSET", "uneven padding")
    return strides, pads[:2], dilations


def conv(x: Tensor, kernel: Tensor, bias: Tensor | None = None, *, group: int = 1, **window: Any) -> Tensor:
    cudnn = group == 1 and x.numel() // x.shape[1] * kernel.numel() > WORTH_PLANNING
    # The public switch for cuDNN would act on every thread.
    return torch._convolution(x, kernel, bias, *_window(**window), False, (0, 0), group, False, False, cudnn, True)


def conv_transpose(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Numbers = (0, 0),
    **window: Any,
) -> Tensor:
    strides, pads, dilations = _window(**window)
    return torch.conv_transpose2d(x, kernel, bias, strides, pads, output_padding, group, dilations)


def max_pool(x: Tensor, *, kernel_shape: Numbers, ceil_mode: int = 0, **window: Any) -> Tensor:
    return torch.max_pool2d(x, kernel_shape, *_window(**window), bool(ceil_mode))


def average_pool(
    x: Tensor, *, kernel_shape: Numbers, ceil_mode: int = 0, count_include_pad: int = 0, **window: Any
) -> Tensor:
    return functional.avg_pool2d(x, kernel_shape, *_window(**window)[:2], bool(ceil_mode), bool(count_include_pad))


def resize(
    x: Tensor,
    region: object,
    scales: Sequence[float] | None,
    sizes: Numbers | None = None,
    *,
    mode: bytes = b"nearest",
    coordinate_transformation_mode: bytes = b"half_pixel",
    **_: Any,
) -> Tensor:
    size = list(sizes or (int(side * scale) for side, scale in zip(x.shape, scales or (), strict=True)))[2:]
    if size == list(x.shape[2:]):
        return x
    if mode == b"nearest":
        return functional.interpolate(x, size)
    _only(mode == b"linear" and coordinate_transformation_mode != b"asymmetric", "this kind of Resize")
    return functional.interpolate(
        x, size, mode="bilinear", align_corners=coordinate_transformation_mode == b"align_corners"
    )


def slice_(
    x: Tensor, starts: Numbers, ends: Numbers, axes: Numbers | None = None, steps: Numbers | None = None
) -> Tensor:
    index = [slice(None)] * x.ndim
    for axis, *limits in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True):
        index[axis] = slice(*limits)
    return x[tuple(index)]


def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis %= x.ndim
    return x.index_select(axis, indices.flatten() % x.shape[axis]).reshape(
        *x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]
    )


def split(x: Tensor, sizes: Numbers | None = None, *, axis: int = 0, num_outputs: int = 0) -> tuple[Tensor, ...]:
    return tuple(x.split_with_sizes(sizes, axis) if sizes else x.chunk(num_outputs, axis))


def reshape(x: Tensor, shape: Numbers, *, allowzero: int = 0) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])


def expand(x: Tensor, shape: Numbers) -> Tensor:
    return x.expand(torch.broadcast_shapes(x.shape, shape))  # type: ignore[no-untyped-call]


def unsqueeze(x: Tensor, axes: Numbers) -> Tensor:
    return reduce(torch.unsqueeze, sorted(axis % (x.ndim + len(axes)) for axis in axes), x)


def squeeze(x: Tensor, axes: Numbers) -> Tensor:
    return x.squeeze(axes)


def depth_to_space(x: Tensor, *, blocksize: int, mode: bytes = b"DCR") -> Tensor:
    _only(mode == b"CRD", "this kind of DepthToSpace")
    return functional.pixel_shuffle(x, blocksize)


def reduced(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def over(x: Tensor, axes: Numbers | None = None, *, keepdims: int = 1, **_: Any) -> Tensor:
        return function(x, axes or list(range(x.ndim)), keepdim=bool(keepdims))

    return over


def concat(*parts: Tensor, axis: int) -> Tensor:
    return torch.cat(parts, axis)


def clip(x: Tensor, low: float | None = None, high: float | None = None) -> Tensor:
    return x.clamp(low, high)


OPERATORS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(torch, name.lower())
        for name in ("Abs", "Add", "Div", "Erf", "Exp", "Log", "MatMul", "Mul", "Neg")
    },
    **{name: getattr(torch, name.lower()) for name in ("Pow", "Reciprocal", "Relu", "Sigmoid", "Sqrt", "Sub", "Tanh")},
    **{name: getattr(torch, name.lower()) for name in ("Greater", "Less", "Where")},
    "ArgMax": lambda x, axis=0, keepdims=1: x.argmax(axis, bool(keepdims)),
    "AveragePool": average_pool,
    "Cast": lambda x, to: x.to(TYPES[to]),
    "Clip": clip,
    "Concat": concat,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "DepthToSpace": depth_to_space,
    "Elu": functional.elu,
    "Expand": expand,
    "Gather": gather,
    "GlobalAveragePool": partial(torch.mean, dim=(2, 3), keepdim=True),
    "Identity": lambda x: x,
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "Max": torch.maximum,
    "MaxPool": max_pool,
    "Min": torch.minimum,
    "ReduceLogSumExp": reduced(torch.logsumexp),
    "ReduceMax": reduced(torch.amax),
    "ReduceMean": reduced(torch.mean),
    "ReduceMin": reduced(torch.amin),
    "ReduceSum": reduced(torch.sum),
    "Reshape": reshape,
    "Resize": resize,
    "Slice": slice_,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Softplus": functional.softplus,
    "Split": split,
    "Squeeze": squeeze,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": unsqueeze,
}
