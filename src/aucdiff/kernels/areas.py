"""Every formula that walks along a curve: areas, influences and resampled areas.

A curve is a table of steps, by falling score. A step has three cells: the negatives since the last
step (GAP), then the positives of one score (HIT) and the negatives tied with them (TIED). Segments
(data sets, folds) follow each other, cut by `bounds`, and each ends with a step of GAP alone.

`counts` holds weight and `rows` holds numbers of rows. A segment's row of `frame` says where the
steps sit on the whole curve, which lets a range of scores be evaluated on its own.
"""

import math

import numpy as np
from numpy import uint64

from aucdiff.kernels.jit import inlined, kernel, summing_kernel

GAP, HIT, TIED = range(3)
# The weight of the whole curve; the weight and the rows above these steps; the rows of the curve.
POSITIVES, NEGATIVES, TP, FP, TP_ROWS, FP_ROWS, POSITIVE_ROWS, NEGATIVE_ROWS = range(8)
FRAME_WIDTH = 8


@inlined
def _log1p(x: float) -> float:
    if x < 2e-3:  # the next term is below rounding
        return x * (1 + x * (-1 / 2 + x * (1 / 3 + x * (-1 / 4 + x * (1 / 5 - x / 6)))))
    return math.log1p(x)


@inlined
def _roc_piece(tp: float, hit: float, misses: float) -> float:
    """The integral of true positives over `misses` negatives, with `hit` spread among them."""
    return misses * (tp + hit / 2)


@inlined
def _pr_piece(tp: float, fp: float, hit: float, misses: float) -> float:
    """The integral of precision over `hit` positives, with `misses` spread among them."""
    if hit <= 0:
        return 0.0
    above, size = tp + fp, hit + misses
    rate = hit / size if misses else 1.0
    if above <= size * 1e-300:
        return rate * hit
    return rate * (hit + (tp - rate * above) * _log1p(size / above))


@inlined
def _within(at: float, length: float, low: float, high: float) -> tuple[float, float]:
    """The shares of the way along [at, at + length] at which it enters and leaves [low, high]."""
    enters = 0.0 if at >= low else 1.0 if at + length <= low else (low - at) / length
    leaves = 1.0 if at + length <= high else 0.0 if at >= high else (high - at) / length
    return enters, leaves


@inlined
def _roc_between(tp: float, fp: float, hit: float, misses: float, low: float, high: float) -> float:
    enters, leaves = _within(fp, misses, low, high)
    share = leaves - enters
    return _roc_piece(tp + enters * hit, share * hit, share * misses)


@inlined
def _pr_between(tp: float, fp: float, hit: float, misses: float, low: float, high: float) -> float:
    enters, leaves = _within(tp, hit, low, high)
    share = leaves - enters
    return _pr_piece(tp + enters * hit, fp + enters * misses, share * hit, share * misses)


@kernel
def totals(counts: np.ndarray, rows: np.ndarray, bounds: np.ndarray, frame: np.ndarray) -> None:
    """Fill in the frame of segments that are whole curves."""
    for segment in range(len(bounds) - 1):
        positives = negatives = positive_rows = negative_rows = 0.0
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            positives += counts[step, HIT]
            negatives += counts[step, GAP] + counts[step, TIED]
            positive_rows += rows[step, HIT]
            negative_rows += rows[step, GAP] + rows[step, TIED]
        frame[segment, POSITIVES], frame[segment, NEGATIVES] = positives, negatives
        frame[segment, POSITIVE_ROWS], frame[segment, NEGATIVE_ROWS] = positive_rows, negative_rows


@kernel
def area(
    counts: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    pr: bool,
    left: float,
    right: float,
    out: np.ndarray,
) -> None:
    """Each segment's ROC or PR area between two values of x."""
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp, fp, total = frame[segment, TP], frame[segment, FP], 0.0
        span = positives if pr else negatives
        low, high = left * span, right * span if right < 1 else math.inf
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            gap, hit, tied = counts[step, GAP], counts[step, HIT], counts[step, TIED]
            if pr:
                total += _pr_between(tp, fp + gap, hit, tied, low, high)
            else:
                total += _roc_between(tp, fp, 0.0, gap, low, high)
                total += _roc_between(tp, fp + gap, hit, tied, low, high)
            tp += hit
            fp += gap + tied
        total /= positives if pr else positives * negatives
        out[segment] = (
            math.nan if positives * negatives == 0 else min(max(total, 0.0), right - left)
        )


@kernel
def area_above(
    counts: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    pr: bool,
    left: float,
    right: float,
    floor: float,
    out: np.ndarray,
) -> None:
    """Each segment's area between two values of x, and above the line y = floor."""
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp, fp, total = frame[segment, TP], frame[segment, FP], 0.0
        span = positives if pr else negatives
        for piece in range(2 * bounds[segment], 2 * bounds[segment + 1]):
            step, is_gap = uint64(piece >> 1), piece & 1 == 0
            hit = 0.0 if is_gap else counts[step, HIT]
            misses = counts[step, GAP if is_gap else TIED]
            at, length = (tp, hit) if pr else (fp, misses)
            # Along a piece, y > floor exactly where this linear quantity is positive.
            excess = tp - floor * (tp + fp if pr else positives)
            rise = hit - floor * (hit + misses if pr else 0.0)
            if excess > 0 or excess + rise > 0:
                low, high = max(left * span, at), min(right * span, at + length)
                if excess < 0:
                    low = max(low, at - length * excess / rise)
                elif excess + rise < 0:
                    high = min(high, at - length * excess / rise)
                if low < high:
                    if pr:
                        total += _pr_between(tp, fp, hit, misses, low, high)
                    else:
                        total += _roc_between(tp, fp, hit, misses, low, high) / positives
                    total -= floor * (high - low)
            tp += hit
            fp += misses
        out[segment] = math.nan if positives * negatives == 0 else max(total / span, 0.0)


@summing_kernel
def average_precisions(
    counts: np.ndarray, rows: np.ndarray, bounds: np.ndarray, frame: np.ndarray, out: np.ndarray
) -> None:
    """Mean precision at the positives: row by row through ties, and after each tied group."""
    for segment in range(len(bounds) - 1):
        tp = fp = through = after = 0.0
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            if hit > 0:
                members = rows[step, HIT] + rows[step, TIED]
                precisions = last = (tp + hit) / (tp + fp + hit + tied)
                for j in range(1, int(members)):
                    precisions += (tp * members + j * hit) / (
                        (tp + fp) * members + j * (hit + tied)
                    )
                through += hit * precisions / members
                after += hit * last
            tp += hit
            fp += tied
        positives = frame[segment, POSITIVES] if frame[segment, NEGATIVES] else 0.0
        out[segment, 0] = through / positives if positives else math.nan
        out[segment, 1] = after / positives if positives else math.nan


@kernel
def locate(
    counts: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    per_tp: float,
    per_fp: float,
    targets: np.ndarray,
    last: bool,
    out: np.ndarray,
) -> None:
    """Where `per_tp * tp + per_fp * fp` first (or last) equals each of a segment's rising targets.

    Gives tp, fp and the step there, in `out[segment, target]`.
    """
    for segment in range(len(bounds) - 1):
        tp, fp = frame[segment, TP], frame[segment, FP]
        piece, end = 2 * bounds[segment], 2 * bounds[segment + 1]
        for index in range(targets.shape[1]):
            target = targets[segment, index]
            hit = misses = share = 0.0
            while piece < end:
                step, is_gap = uint64(piece >> 1), piece & 1 == 0
                hit = 0.0 if is_gap else counts[step, HIT]
                misses = counts[step, GAP if is_gap else TIED]
                reached = per_tp * (tp + hit) + per_fp * (fp + misses)
                if reached > target or (reached == target and not last):
                    length = per_tp * hit + per_fp * misses
                    share = (target - per_tp * tp - per_fp * fp) / length if length else 0.0
                    break
                tp += hit
                fp += misses
                piece += 1
            share = min(max(share, 0.0), 1.0)
            out[segment, index, 0] = tp + share * hit
            out[segment, index, 1] = fp + share * misses
            out[segment, index, 2] = min(piece, end - 1) >> 1


@inlined
def _clipped_mean(at: float, length: float, low: float, high: float) -> float:
    """The mean of a value that runs evenly over [at, at + length], once clipped to [low, high]."""
    enters, leaves = _within(at, length, low, high)
    if leaves <= enters:
        return min(max(at, low), high)
    middle = at + length * (enters + leaves) / 2
    return enters * low + (leaves - enters) * middle + (1 - leaves) * high


@kernel
def roc_influence(
    counts: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    areas: np.ndarray,
    left: float,
    right: float,
    heights: np.ndarray,
    inflation: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each cell's placement value, centred, over its class's weight, times its `inflation`.

    `heights[segment]` is the true positives at `left` and at `right`: a negative outside that
    range counts as if it stood at the edge.
    """
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp, fp = frame[segment, TP], frame[segment, FP]
        low, high = left * negatives, right * negatives
        bottom, top = heights[segment, 0], heights[segment, 1]
        hit_scale = inflation[segment, 0] / (positives * negatives)
        miss_scale = inflation[segment, 1] / (positives * negatives)
        hit_mean = areas[segment] * negatives
        miss_mean = areas[segment] * positives + left * bottom + (1 - right) * top
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            out[step, GAP] = (min(max(tp, bottom), top) - miss_mean) * miss_scale
            out[step, HIT] = (high - _clipped_mean(fp, tied, low, high) - hit_mean) * hit_scale
            out[step, TIED] = (_clipped_mean(tp, hit, bottom, top) - miss_mean) * miss_scale
            tp += hit
            fp += tied


@inlined
def _pr_without(
    tp: float, fp: float, hit: float, tied: float, positives: float, left: float, right: float
) -> float:
    high = right * positives if right < 1 else math.inf
    return _pr_between(max(tp, 0.0), max(fp, 0.0), hit, max(tied, 0.0), left * positives, high)


@kernel
def pr_influence(
    counts: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    areas: np.ndarray,
    left: float,
    right: float,
    outside: np.ndarray,
    inflation: np.ndarray,
    out: np.ndarray,
) -> None:
    """What the PR area loses without one row of a cell, for each unit of that row's weight.

    A positive's loss is scaled by the share of positives left, as a placement value is, and
    each class's by its `inflation`.

    Leaving a row out changes the steps above it (through the recall range only), its own step,
    and the steps below it. With weights, the row is taken to weigh the mean of those it could be.

    `outside[segment]` comes in as the changes in other ranges of scores, for a positive and for a
    negative, and goes out as this range's own: above a positive, below one, and below a negative.
    """
    partial = left > 0 or right < 1
    for segment in range(len(bounds) - 1):
        positives, tp, fp = frame[segment, POSITIVES], frame[segment, TP], frame[segment, FP]
        tp_rows, fp_rows = frame[segment, TP_ROWS], frame[segment, FP_ROWS]
        typical = positives / frame[segment, POSITIVE_ROWS]
        above_hit = below_hit = below_miss = 0.0
        steps = range(uint64(bounds[segment]), uint64(bounds[segment + 1]))
        for step in steps:
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            fp_rows += rows[step, GAP]
            out[step, GAP] = -below_miss
            base = _pr_without(tp, fp, hit, tied, positives, left, right)
            own_hit = own_miss = 0.0
            if hit > 0:
                if tp_rows:
                    w = tp / tp_rows
                    less = _pr_without(tp - w, fp, hit, tied, positives - w, left, right)
                    below_hit += (less - base) / w
                if fp_rows:
                    w = fp / fp_rows
                    less = _pr_without(tp, fp - w, hit, tied, positives, left, right)
                    below_miss += (less - base) / w
                w = hit / rows[step, HIT]
                own_hit = (
                    _pr_without(tp, fp, hit - w, tied, positives - w, left, right) - base
                ) / w
                if tied > 0:
                    w = tied / rows[step, TIED]
                    less = _pr_without(tp, fp, hit, tied - w, positives, left, right)
                    own_miss = (less - base) / w
            out[step, HIT] = above_hit + own_hit - below_hit
            out[step, TIED] = own_miss - below_miss
            if partial:
                less = _pr_without(tp, fp, hit, tied, positives - typical, left, right)
                above_hit += (less - base) / typical
            tp += hit
            fp += tied
            tp_rows += rows[step, HIT]
            fp_rows += rows[step, TIED]
        hit_rest = below_hit + outside[segment, 0] + areas[segment]
        miss_rest = below_miss + outside[segment, 1]
        hit_scale = -inflation[segment, 0] / positives
        miss_scale = -inflation[segment, 1] / positives
        for step in steps:
            out[step, GAP] = (out[step, GAP] + miss_rest) * miss_scale
            out[step, HIT] = (out[step, HIT] + hit_rest) * hit_scale
            out[step, TIED] = (out[step, TIED] + miss_rest) * miss_scale
        outside[segment, 0], outside[segment, 1] = above_hit, below_hit
        outside[segment, 2] = below_miss


@kernel
def resampled_areas(
    draws: np.ndarray,
    units: np.ndarray,
    cell_bounds: np.ndarray,
    bounds: np.ndarray,
    with_pr: bool,
    left: float,
    right: float,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Area sums for several resamples at once, one in each lane.

    `draws[unit, lane]` is how often a unit was drawn, and `units` lists the rows' units by cell.
    `sums[segment]` gets the positives, the negatives and the unscaled ROC and PR areas. A partial
    area needs the first two from an earlier call.
    """
    lanes = draws.shape[1]
    partial = left > 0 or right < 1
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
            gap, hit, tied = work[GAP], work[HIT], work[TIED]
            if with_pr:
                for lane in range(lanes):
                    pr[lane] += _pr_without(
                        tp[lane],
                        fp[lane] + gap[lane],
                        hit[lane],
                        tied[lane],
                        sums[segment, 0, lane],
                        left,
                        right,
                    )
            if partial:
                for lane in range(lanes):
                    low, high = left * sums[segment, 1, lane], right * sums[segment, 1, lane]
                    roc[lane] += _roc_between(tp[lane], fp[lane], 0.0, gap[lane], low, high)
                    after = fp[lane] + gap[lane]
                    roc[lane] += _roc_between(tp[lane], after, hit[lane], tied[lane], low, high)
            else:
                for lane in range(lanes):
                    roc[lane] += _roc_piece(tp[lane], 0.0, gap[lane])
                    roc[lane] += _roc_piece(tp[lane], hit[lane], tied[lane])
            for lane in range(lanes):
                tp[lane] += hit[lane]
                fp[lane] += gap[lane] + tied[lane]
        for row in range(4):
            for lane in range(lanes):
                sums[segment, row, lane] = work[3 + row, lane]
