"""Bootstrap draws as a count for each unit, and the areas of many of them in one sweep."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from aucdiff.array_types import Floats, Indexes
from aucdiff.kernels.areas import (
    GAP,
    HIT,
    SMALL,
    TIED,
    pr_in_range,
    pr_piece,
    roc_between,
    roc_piece,
)
from aucdiff.kernels.jit import inlined, kernel

LANES = 32
# The counts of this many units fill a first-level cache.
BLOCK = 1024


@inlined
def _mix(state: uint64) -> uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@kernel
def draw(
    blocks: Indexes, quotas: Indexes, seed: NDArray[np.uint64], draws: NDArray[np.uint8]
) -> None:
    """In each block of units and each lane, make `quotas[block, lane]` uniform draws.

    A byte holds any count: a unit is drawn once on average, and 256 times with a chance below
    1 / 256!, which is under 1e-500.
    """
    state, golden = seed[0], uint64(0x9E3779B97F4A7C15)
    sixteen, mask, lanes = uint64(16), uint64(0xFFFF), uint64(LANES)
    for block in range(len(blocks) - 1):
        first, size = uint64(blocks[block]) * lanes, uint64(blocks[block + 1] - blocks[block])
        for at in range(first, first + size * lanes):
            draws[at] = 0
        # Lemire's (2019) rejection makes 16 random bits an exactly uniform unit.
        rejected_below = uint64(0x10000) % size
        for lane in range(lanes):
            wanted, origin = quotas[block, lane], first + lane
            while size == BLOCK and wanted >= 6:
                state += golden
                bits = _mix(state)
                for _ in range(6):
                    draws[origin + (bits & uint64(BLOCK - 1)) * lanes] += 1
                    bits >>= uint64(10)
                wanted -= 6
            while wanted:
                state += golden
                bits = _mix(state)
                for _ in range(4):
                    product = (bits & mask) * size
                    kept = ((product & mask) >= rejected_below) & (wanted > 0)
                    draws[origin + (product >> sixteen) * lanes] += kept
                    wanted -= kept
                    bits >>= sixteen


@kernel
def resampled_areas(
    draws: NDArray[np.uint8],
    units: Indexes,
    cell_bounds: Indexes,
    bounds: Indexes,
    with_pr: bool,
    left: float,
    right: float,
    work: Floats,
    sums: Floats,
) -> None:
    """Area sums for several resamples at once, one in each lane.

    `draws[unit, lane]` is how often a unit was drawn, and `units` lists the rows' units by cell.
    `sums[segment]` gets the positives, the negatives and the unscaled ROC and PR areas. A partial
    area needs the first two from an earlier call.
    """
    lanes = draws.shape[1]
    partial = left > 0 or right < 1
    gap, hit, tied = work[GAP], work[HIT], work[TIED]
    tp, fp, roc, pr = work[3], work[4], work[5], work[6]
    for segment in range(len(bounds) - 1):
        for row in range(3, 7):
            for lane in range(lanes):
                work[row, lane] = 0.0
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            for cell in range(3):
                for lane in range(lanes):
                    work[cell, lane] = 0.0
                first = 3 * int(step) + cell
                for at in range(uint64(cell_bounds[first]), uint64(cell_bounds[first + 1])):
                    unit = units[at]
                    for lane in range(lanes):
                        work[cell, lane] += draws[unit, lane]
            large = 0
            for lane in range(lanes if with_pr else 0):
                large += hit[lane] + tied[lane] >= SMALL * (tp[lane] + fp[lane])
            if with_pr and not (large or partial):
                for lane in range(lanes):
                    after = fp[lane] + gap[lane]
                    pr[lane] += pr_piece(tp[lane], after, hit[lane], tied[lane], True)
            elif with_pr:
                for lane in range(lanes):
                    after, positives = fp[lane] + gap[lane], sums[segment, 0, lane]
                    pr[lane] += pr_in_range(
                        tp[lane], after, hit[lane], tied[lane], positives, (left, right)
                    )
            if partial:
                for lane in range(lanes):
                    low, high = left * sums[segment, 1, lane], right * sums[segment, 1, lane]
                    roc[lane] += roc_between(tp[lane], fp[lane], 0.0, gap[lane], low, high)
                    after = fp[lane] + gap[lane]
                    roc[lane] += roc_between(tp[lane], after, hit[lane], tied[lane], low, high)
            else:
                for lane in range(lanes):
                    roc[lane] += roc_piece(tp[lane], 0.0, gap[lane])
                    roc[lane] += roc_piece(tp[lane], hit[lane], tied[lane])
            for lane in range(lanes):
                tp[lane] += hit[lane]
                fp[lane] += gap[lane] + tied[lane]
        for row in range(4):
            for lane in range(lanes):
                sums[segment, row, lane] = work[3 + row, lane]
