"""The product of small matrices, for kernels to call.

At these sizes BLAS spends as long packing its operands as multiplying them, and Numba's own loops
store every partial sum. So the product is spelt out for LLVM, in tiles whose sums stay in vector
registers. A tile that would pass an edge is moved back to overlap the last, which needs no masks.
"""

from functools import cached_property
from importlib import import_module
from itertools import product as pairs
from typing import Any

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.kernel import inlined

_TILE_ROWS, _TILE_VECTORS = 4, 2


@inlined
def product(left: Floats, right: Floats, out: Floats, is_upper: bool) -> None:
    """`out = left @ right`, or at least its upper triangle.

    The entries of each row of `right` and of `out` must be adjacent.
    """
    if out.shape[1] >= 4:
        _wide_product(left, right, out, is_upper)
        return
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(len(right)):
                total += left[i, k] * right[k, j]
            out[i, j] = total


def _wide_product(left: Floats, right: Floats, out: Floats, is_upper: bool) -> None:
    if out.shape[1] >= 8:
        _by_eights(left, right, out, int(is_upper))
    else:
        _by_fours(left, right, out, int(is_upper))


class _Tiled:
    """NumPy's product in plain Python, and in a compiled kernel, tiles of vectors this long.

    With a `slant` of 1, each row of tiles starts at the diagonal.
    """

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes

    def __call__(self, left: Floats, right: Floats, out: Floats, slant: int) -> None:
        out[:] = np.dot(left, right)

    @cached_property
    def _numba_type_(self) -> Any:
        numba: Any = import_module("numba")

        def tiled(_: Any, left: Any, right: Any, out: Any, slant: Any) -> Any:
            return numba.void(left, right, out, numba.intp), self._emit

        self._intrinsic = numba.extending.intrinsic(tiled)
        typing = numba.core.registry.cpu_target.typing_context
        typing.refresh()
        return typing.resolve_value_type(self._intrinsic)

    def _emit(self, context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        tools, ir = import_module("numba.core.cgutils"), import_module("llvmlite.ir")
        lanes = self._lanes
        number, vector = ir.DoubleType(), ir.VectorType(ir.DoubleType(), lanes)
        left, right, out = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        (rows, columns), depth = (
            tools.unpack_tuple(code, out.shape),
            code.extract_value(right.shape, 0),
        )
        whole = rows.type

        def address(array: Any, row: Any, column: Any, kind: Any) -> Any:
            down, across = tools.unpack_tuple(code, array.strides)
            offset = code.add(code.mul(row, down), code.mul(column, across))
            return tools.pointer_add(code, array.data, offset, kind.as_pointer())

        def within(first: Any, count: int, step: int, size: Any) -> list[Any]:
            last = code.sub(size, whole(step))
            places = (code.add(first, whole(k * step)) for k in range(count))
            return [code.select(code.icmp_signed("<", k, last), k, last) for k in places]

        def spread(value: Any) -> Any:
            one = code.insert_element(vector(None), value, ir.IntType(32)(0))
            return code.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))

        with (
            tools.for_range_slice(code, whole(0), rows, whole(_TILE_ROWS)) as (top, _),
            tools.for_range_slice(
                code, code.mul(top, arguments[3]), columns, whole(_TILE_VECTORS * lanes)
            ) as (
                side,
                _,
            ),
        ):
            down, across = (
                within(top, _TILE_ROWS, 1, rows),
                within(side, _TILE_VECTORS, lanes, columns),
            )
            sums = [tools.alloca_once_value(code, vector(None)) for _ in pairs(down, across)]
            with tools.for_range(code, depth) as inner:
                weights = [spread(code.load(address(left, i, inner.index, number))) for i in down]
                terms = [code.load(address(right, inner.index, j, vector), align=8) for j in across]
                for total, factors in zip(sums, pairs(weights, terms), strict=True):
                    term = code.fmul(*factors, flags=["contract"])
                    code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
            for total, place in zip(sums, pairs(down, across), strict=True):
                code.store(code.load(total), address(out, *place, vector), align=8)
        return context.get_dummy_value()


_by_fours, _by_eights = _Tiled(4), _Tiled(8)
