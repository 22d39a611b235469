"""What the forest's kernels need and numba does not offer: prefetching, calls by address, a seeded generator."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ..kernels import kernel

_CACHE_LINE = 64
# Its type hints do not say that callers leave out the first argument.
_intrinsic: Any = extending.intrinsic


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. numba would compile a kernel once for mapped arrays and again for writable ones."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def empty_rows(count: int, like: np.ndarray) -> np.ndarray:
    """`count` rows like those of `like`, starting on a cache line. Vector loads across two lines take twice as long."""
    size = count * like.shape[1] * like.itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(like.dtype).reshape(count, like.shape[1])


@kernel
def draw(state: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """The next state of a linear congruential generator, and a whole number below `limit` from its high bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64((state >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))  # type: ignore[return-value]


@_intrinsic
def prefetch(_: Any, table: Any, row: Any) -> Any:
    """Start to load a row of a C-ordered array, so that several misses of the cache are waited for at once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(table)(context, builder, values[0])
        width = builder.extract_value(array.strides, 0)
        start = builder.mul(values[1], width)
        base = builder.bitcast(array.data, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        for_reading_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        end = builder.add(start, width)
        with cgutils.for_range_slice(builder, start, end, width.type(_CACHE_LINE)) as (offset, _):
            builder.call(hint, [builder.gep(base, [offset]), *for_reading_data])
        # A row that is not aligned ends in one more line.
        builder.call(hint, [builder.gep(base, [builder.sub(end, width.type(1))]), *for_reading_data])

    return types.void(table, types.intp), emit


@_intrinsic
def call(_: Any, address: Any, point: Any, data: Any, like: Any) -> Any:
    """Call the numba function at `address`, whose result has the type of `like`. Its exceptions pass through.

    Given the function itself, numba would compile the caller again for each one, and in each process.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(like, (point, data)).as_pointer())
        status, result = convention.call_function(builder, function, like, (point, data), values[1:3])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return like(types.intp, point, data, like), emit
