"""Eight floats at a time. numba vectorises long loops by itself, but not one over the six corners of a simplex."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes))


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled(_: Any, sums: Any, at: Any, weights: Any, start: Any, factor: Any) -> Any:
    """`sums.flat[at : at + 8] += factor * weights.flat[start : start + 8]`"""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _address(context, builder, sums, *values[:2])
        source = builder.load(_address(context, builder, weights, *values[2:4]), align=4)
        factors = _shuffle(builder, builder.insert_element(VECTOR(None), values[4], ir.IntType(32)(0)), [0] * LANES)
        builder.store(builder.fadd(builder.load(target, align=4), builder.fmul(source, factors)), target, align=4)

    return types.void(sums, types.intp, weights, types.intp, types.float32), build


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: Any, sums: Any, at: Any, weights: Any, start: Any) -> Any:
    """`sums.flat[at : at + 8] @ weights.flat[start : start + 8]`"""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        left = builder.load(_address(context, builder, sums, *values[:2]), align=4)
        total = builder.fmul(left, builder.load(_address(context, builder, weights, *values[2:]), align=4))
        for half in (4, 2, 1):
            total = builder.fadd(total, _shuffle(builder, total, [lane ^ half for lane in range(LANES)]))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(sums, types.intp, weights, types.intp), build
