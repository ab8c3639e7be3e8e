"""Sums and scans over rows: by code, of powers of weights, and of powers of influences."""

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from aucdiff.array_types import Cells, Flags, Floats, Indexes, read_only
from aucdiff.kernels.jit import Kernel, inlined, kernel, summing_kernel


@kernel
def _place(codes: Indexes, bounds: Indexes, order: Indexes) -> None:
    for row in range(len(codes)):
        bounds[uint64(codes[row] + 2)] += 1
    for code in range(2, len(bounds)):
        bounds[code] += bounds[code - 1]
    for row in range(len(codes)):
        slot = uint64(codes[row] + 1)
        order[uint64(bounds[slot])] = row
        bounds[slot] += 1


def rows_by_code(codes: Indexes, size: int) -> tuple[Indexes, Indexes]:
    """A stable counting sort: the rows in order of code, and where each code starts and stops."""
    bounds, order = np.zeros(size + 2, np.int64), np.empty(len(codes), np.intp)
    _place(codes, bounds, order)
    return order, bounds[:-1]


@kernel
def add_by_code(codes: Indexes, values: Floats, sums: Floats) -> None:
    """As `np.bincount`, without its copy of the codes and its hold on the GIL."""
    for row in range(len(codes)):
        sums[uint64(codes[row])] += values[row]


@kernel
def flag_ones(labels: np.ndarray, flags: np.ndarray) -> int:
    """Flag the labels that are 1 and count them. -1 if some label is neither 0 nor 1."""
    ones = 0
    zeros = 0
    for row in range(labels.size):
        flags[row] = labels[row] == 1
        ones += labels[row] == 1
        zeros += labels[row] == 0
    return ones if ones + zeros == labels.size else -1


POSITIVE_SQUARES, SQUARES, CUBES, FOURTHS = range(4)
MOMENTS = 4
# Rows of every model that stay in the cache while all pairs pass over them.
TILE = 1024
TILE_ROOM = TILE + 24
# After the columns and their averages, a tile has these lines.
ZEROS, FLAGS = range(2)
EXTRA_LINES = 2
_AHEAD = 64  # A cell is fetched this many rows before it is read.


def row_power_sums(is_positive: Flags, weights: Floats | None, bounds: Indexes) -> Floats:
    """Sums of the weights to the powers 0 to 3, as [power, segment, side]."""
    sums = np.empty((4, len(bounds) - 1, 2))
    if weights is None and len(bounds) == 2:  # the usual call need compile nothing
        count = np.count_nonzero(is_positive)
        sums[...] = count, len(is_positive) - count
    else:
        _sum_powers(
            read_only(is_positive), None if weights is None else read_only(weights), bounds, sums
        )
    return sums


@summing_kernel
def _sum_powers(is_positive: Flags, weights: Floats | None, bounds: Indexes, out: Floats) -> None:
    """Sum the weights to the powers 0 to 3, into `out[power, segment, side]`."""
    for segment in range(len(bounds) - 1):
        for side in range(2):
            count = first = second = third = 0.0
            for row in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
                weight = (1.0 if weights is None else weights[row]) * (is_positive[row] != side)
                count += weight > 0
                first += weight
                second += weight * weight
                third += weight * weight * weight
            out[0, segment, side], out[1, segment, side] = count, first
            out[2, segment, side], out[3, segment, side] = second, third


def _prefetch(typing_context, address):  # type: ignore[no-untyped-def]
    """Start to bring the memory at this address into the cache."""

    def emit(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(
            function, [builder.inttoptr(*arguments, pointer), to_read, keep_close, is_data]
        )

    return types.void(types.uint64), emit


prefetch: Kernel = intrinsic(_prefetch)


@inlined
def _from_terms(
    terms: Floats, is_positive: Flags, slopes: Floats, offsets: Floats, factors: Floats, out: Floats
) -> None:
    (positive_slope, negative_slope), (positive_offset, negative_offset) = slopes, offsets
    for row in range(len(terms)):
        slope = positive_slope if is_positive[row] else negative_slope
        offset = positive_offset if is_positive[row] else negative_offset
        out[row] = (slope * terms[row] + offset) * factors[row]


@inlined
def _from_errors(p: Floats, y: Floats, form: Floats, factors: Floats, out: Floats) -> None:
    constant, over, under, squared, yy, yp, pp, mean_y, mean_p = form
    for row in range(len(y)):
        error, dy, dp = p[row] - y[row], y[row] - mean_y, p[row] - mean_p
        influence = constant + error * (over if error > 0 else -under) + squared * error * error
        out[row] = (influence + yy * dy * dy + yp * dy * dp + pp * dp * dp) * factors[row]


@summing_kernel
def add_moments(
    tables: Floats | None,
    cells: Cells,
    terms: Floats,
    slopes: Floats,
    offsets: Floats | None,
    observed: Floats | None,
    is_positive: Flags,
    weights: Floats,
    inflation: Floats,
    first_segment: int,
    cuts: Indexes,
    first_column: int,
    columns: int,
    averages: Indexes | None,
    pairs: Indexes,
    units: Indexes,
    sums: Floats,
    tile: Floats,
    factors: Floats,
    out: Floats,
) -> None:
    """Add to `out[metric, moment, pair, segment]` the moments of a's influences less b's.

    The first six are the fields of one kind of `metrics.metric.Influences`, and otherwise `None`,
    so that only its loop is compiled. Each influence is multiplied by any weight, and by
    `inflation[segment, side]`. Given `units`, those that are not NaN are also added to
    `sums[metric, column, units[row]]`.

    `tile[metric, line, row]` and `factors[row]` are scratch space. Pairs name the tile's lines,
    which hold some `columns` from the first on, and then their averages. `averages[column]` is the
    line of a column's average, and the number of columns in it.

    Subtracting first keeps the variance of two nearly equal models, which covariances would lose.
    """
    metrics, lines = uint64(tile.shape[0]), uint64(tile.shape[1] - EXTRA_LINES)
    rows, flags = uint64(len(is_positive)), lines + uint64(FLAGS)
    # A tile's rows start on a cache line, which nearly halves the time.
    origin = (uint64(0) - (tile.ctypes.data >> uint64(3))) & uint64(7)
    for part in range(len(cuts) - 1):
        segment, end = uint64(first_segment + part), uint64(cuts[part + 1])
        if_positive, if_negative = inflation[segment, 0], inflation[segment, 1]
        for start in range(uint64(cuts[part]), end, uint64(TILE)):
            size = uint64(TILE) if start + uint64(TILE) < end else end - start
            ahead = start + uint64(_AHEAD) if start + size + uint64(_AHEAD) <= rows else start
            for at in range(size):
                positive = is_positive[start + at]
                weight = weights[start + at] if len(weights) else 1.0
                tile[0, flags, origin + at] = positive
                factors[at] = weight * (if_positive if positive else if_negative)
            if averages is not None:
                tile[:, columns:lines, : origin + size] = 0
            for line in range(uint64(columns)):
                column = uint64(first_column) + line
                if tables is not None:
                    table = tables.ctypes.data + column * uint64(tables.strides[0])
                    # Two metrics at a time, since they share the slow read of a cell.
                    for one in range(uint64(0), metrics, uint64(2)):
                        other = one + uint64(one + uint64(1) < metrics)
                        for at in range(size):
                            prefetch(table + cells[column, ahead + at] * metrics * uint64(8))
                            cell, factor = cells[column, start + at], factors[at]
                            tile[one, line, origin + at] = tables[column, cell, one] * factor
                            tile[other, line, origin + at] = tables[column, cell, other] * factor
                for metric in range(metrics):
                    own, span = tile[metric, line, origin:], slice(start, start + size)
                    if offsets is not None:
                        sides = (
                            slopes[column, segment, :, metric],
                            offsets[column, segment, :, metric],
                        )
                        _from_terms(terms[column, span], is_positive[span], *sides, factors, own)
                    if observed is not None:
                        form = slopes[column, segment, :, metric]
                        _from_errors(terms[column, span], observed[span], form, factors, own)
                    if averages is not None:
                        average = tile[metric, averages[line, 0], origin:]
                        share = 1 / averages[line, 1]
                        for at in range(size):
                            average[at] += share * own[at]
                    for at in range(size if len(units) else uint64(0)):
                        if own[at] == own[at]:
                            sums[metric, column, uint64(units[start + at])] += own[at]
            for metric in range(metrics):
                for pair in range(len(pairs)):
                    a, b = uint64(pairs[pair, 0]), uint64(pairs[pair, 1])
                    of_positives = squares = cubes = fourths = 0.0
                    for at in range(origin, origin + size):
                        gap = tile[metric, a, at] - tile[metric, b, at]
                        square = gap * gap
                        of_positives += square * tile[0, flags, at]
                        squares += square
                        cubes += square * gap
                        fourths += square * square
                    out[metric, POSITIVE_SQUARES, pair, part] += of_positives
                    out[metric, SQUARES, pair, part] += squares
                    out[metric, CUBES, pair, part] += cubes
                    out[metric, FOURTHS, pair, part] += fourths


def heaviest_weights(is_positive: Flags, weights: Floats | None, bounds: Indexes) -> Floats:
    """The largest weight, and the largest inverse of one, as [segment, side, 2].

    Over parts of the rows, both are found by a maximum.
    """
    heaviest = np.ones((len(bounds) - 1, 2, 2))
    if weights is not None:
        _fill_heaviest(read_only(is_positive), read_only(weights), bounds, heaviest)
    return heaviest


@kernel
def _fill_heaviest(is_positive: Flags, weights: Floats, bounds: Indexes, out: Floats) -> None:
    bits = weights.view(np.int64)  # weights order as their bits do, whose extremes vectorise
    infinity = np.float64(np.inf).view(np.int64)
    for segment in range(len(bounds) - 1):
        for side in range(2):
            most, least = 0, infinity
            for row in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
                is_own = is_positive[row] != side
                most = max(most, bits[row] if is_own else 0)
                least = min(least, bits[row] if is_own else infinity)
            out[segment, side, 0] = np.int64(most).view(np.float64)
            out[segment, side, 1] = 1 / np.int64(least).view(np.float64)


def unseen_weights(heaviest: Floats) -> Floats:
    """What a row of each [..., side] that the sample missed could weigh, from `heaviest_weights`.

    A stratum that was sampled thinly may show in one class only. So a class's weights could span
    as wide a ratio as the other's do, up to the heaviest of all.
    """
    largest = heaviest[..., 0]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        lightest = 1 / heaviest[..., 1]
        spanned = lightest * (largest / lightest)[..., ::-1]
    return np.fmax(largest, np.minimum(spanned, largest[..., ::-1]))
