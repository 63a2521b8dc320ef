"""Evaluation over broadcast arguments in cache-sized blocks, on several threads. Only the result has full size."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learnbound_derivations.errors import InputError
from learnbound_derivations.expressions.terms import Symbol
from learnbound_numeric.compiler.routine import Columns
from learnbound_numeric.inputs.values import (
    Arguments,
    ArrayArgument,
    compute_broadcast_shape,
    convert_to_normal_float,
    get_point_at,
)

MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 2**12, 2**17
MIN_THREADED_BLOCK_SIZE = 2**14  # On smaller blocks, contention for the GIL costs more than threads gain.
MAX_THREADS = 4  # Additional threads only wait for the GIL.


@dataclass(frozen=True)
class Block:
    """A contiguous slice of the flattened result, with the argument values for its elements."""

    arguments: Arguments
    shape: tuple[int, ...]  # The shape of the entire result
    start: int  # The index of the block's first element in the flattened result
    columns: Columns
    output: NDArray[Any]
    is_cancelled: threading.Event

    def get_point(self, offset: int) -> dict[Symbol, Fraction]:
        """Return the exact arguments of the element at `offset` in this block; raise `CancelledError` if cancelled."""
        if self.is_cancelled.is_set():  # Evaluating single points is slow enough to delay Ctrl-C.
            raise CancelledError
        return get_point_at(self.arguments, np.unravel_index(self.start + offset, self.shape))


def allocate_result(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """Return an uninitialized array of `shape` and `dtype`; raise `InputError` if it does not fit in memory."""
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError):
        raise InputError(f"the arguments broadcast to shape {shape}, which does not fit in memory") from None


def evaluate_in_blocks(
    arguments: Arguments, write_block: Callable[[Block], None], temporary_count: int, dtype: type = np.float64
) -> NDArray[Any]:
    """Return an array of `dtype` in the broadcast shape of `arguments`, filled by calling `write_block` on each block.

    `write_block` allocates about `temporary_count` arrays of a block's size. The block size is chosen so that together
    they take less memory than the result.
    """
    shape = compute_broadcast_shape(arguments)
    result = allocate_result(shape, dtype)
    flat_result = result.reshape(-1)
    broadcast_arguments: list[tuple[ArrayArgument | None, Any]] = [
        (x, np.broadcast_to(x.values, shape))
        if isinstance(x, ArrayArgument)
        else (None, np.float64(convert_to_normal_float(x)))
        for x in arguments.values()
    ]
    element_budget = result.size // (temporary_count + len(arguments))
    thread_count = max(1, min(os.cpu_count() or 1, MAX_THREADS, element_budget // MIN_THREADED_BLOCK_SIZE))
    block_size = min(
        max(element_budget // thread_count, MIN_BLOCK_SIZE), MAX_BLOCK_SIZE if thread_count > 1 else MAX_BLOCK_SIZE // 4
    )
    pending_slices = list(_split_into_blocks(shape, block_size))[::-1] if result.size else []
    is_cancelled = threading.Event()

    def process_pending_slices() -> None:
        try:
            while (block_slice := _pop_or_none(pending_slices)) is not None:
                index, start, stop = block_slice
                columns = [
                    values if array is None else array.convert_to_floats(values[index])
                    for array, values in broadcast_arguments
                ]
                write_block(Block(arguments, shape, start, columns, flat_result[start:stop], is_cancelled))
        finally:
            pending_slices.clear()  # After an error or Ctrl-C, the other threads stop too.

    if thread_count == 1:
        process_pending_slices()
        return result
    with ThreadPoolExecutor(thread_count - 1) as pool:
        futures = [pool.submit(process_pending_slices) for _ in range(thread_count - 1)]
        try:
            process_pending_slices()
            for future in futures:
                future.result()
        finally:
            is_cancelled.set()
    return result


def _pop_or_none(pending_slices: list[Any]) -> Any:
    """Remove and return the last of `pending_slices` atomically; return None if there is none."""
    try:
        return pending_slices.pop()
    except IndexError:
        return None


def _split_into_blocks(shape: tuple[int, ...], block_size: int) -> Iterator[tuple[tuple[Any, ...], int, int]]:
    """Yield (index into `shape`, flat start, flat stop) for consecutive blocks of at most `block_size` elements."""
    if not shape:
        yield (), 0, 1
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= block_size)
    row_size = math.prod(shape[axis + 1 :])
    start = 0
    for leading_index in np.ndindex(shape[:axis]):
        for first in range(0, shape[axis], block_size // row_size):
            last = min(first + block_size // row_size, shape[axis])
            yield (*leading_index, slice(first, last)), start, start + (last - first) * row_size
            start += (last - first) * row_size
