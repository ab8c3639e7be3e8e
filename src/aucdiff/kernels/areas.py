"""Areas under curves, points on them, and each cell's influence on an area.

A curve is a table of steps, by falling score. A step has three cells: the negatives since the last
step (GAP), then the positives of one score (HIT) and the negatives tied with them (TIED). Segments
(data sets, folds) follow each other, cut by `bounds`, and each ends with a step of GAP alone.

`counts` holds weight and `rows` holds numbers of rows. A segment's row of `frame` has the
totals of both.
"""

import math

from numpy import uint64

from aucdiff.array_types import Floats, Indexes, Range
from aucdiff.kernels.jit import inlined, kernel, pasted, summing_kernel

GAP, HIT, TIED = range(3)
POSITIVES, NEGATIVES, POSITIVE_ROWS, NEGATIVE_ROWS = range(4)
FRAME_WIDTH = 4
# Below this, a short series gives log(1 + x) to rounding.
SMALL = 0.025


@inlined
def _log_growth(start: float, change: float, known_small: bool) -> float:
    """log(1 + change / start)."""
    if known_small or change < SMALL * start:
        z = change / (2 * start + change)  # the logarithm is 2 artanh(z)
        w = z * z
        return z * (2 + w * (2 / 3 + w * (2 / 5 + w * (2 / 7))))
    return math.log1p(change / start)


@pasted
def roc_piece(tp: float, hit: float, misses: float) -> float:
    """The integral of true positives over `misses` negatives, with `hit` spread among them."""
    return misses * (tp + hit / 2)


@inlined
def pr_piece(tp: float, fp: float, hit: float, misses: float, known_small: bool) -> float:
    """The integral of precision over `hit` positives, with `misses` spread among them.

    A loop over pieces that are known to be SMALL beside the rows above them can vectorise.
    """
    hit = hit if hit > 0 else 0.0
    above, size = tp + fp, hit + misses
    growth = _log_growth(above, size, known_small) if above > size * 1e-300 else 0.0
    if misses == 0:
        return hit - fp * growth
    rate = hit / size
    return rate * (hit + (tp - rate * above) * growth)


@inlined
def within(at: float, length: float, low: float, high: float) -> tuple[float, float]:
    """The shares of the way along [at, at + length] at which it enters and leaves [low, high]."""
    enters = 0.0 if at >= low else 1.0 if at + length <= low else (low - at) / length
    leaves = 1.0 if at + length <= high else 0.0 if at >= high else (high - at) / length
    return enters, leaves


@inlined
def roc_between(tp: float, fp: float, hit: float, misses: float, low: float, high: float) -> float:
    enters, leaves = within(fp, misses, low, high)
    share = leaves - enters
    return roc_piece(tp + enters * hit, share * hit, share * misses)


@inlined
def pr_between(tp: float, fp: float, hit: float, misses: float, low: float, high: float) -> float:
    """Of the part of a piece that lies between two counts of true positives."""
    enters, leaves = within(tp, hit, low, high)
    share = leaves - enters
    return pr_piece(tp + enters * hit, fp + enters * misses, share * hit, share * misses, False)


@inlined
def pr_in_range(
    tp: float, fp: float, hit: float, tied: float, positives: float, xlim: Range | None
) -> float:
    """As `pr_between`, for any range of recall on a curve with this many positives."""
    tp, fp, tied = tp if tp > 0 else 0.0, fp if fp > 0 else 0.0, tied if tied > 0 else 0.0
    if xlim is None:
        return pr_piece(tp, fp, hit, tied, False)
    left, right = xlim
    high = right * positives if right < 1 else math.inf
    return pr_between(tp, fp, hit, tied, left * positives, high)


@kernel
def totals(counts: Floats, rows: Floats, bounds: Indexes, frame: Floats) -> None:
    """Fill in the frame."""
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
    counts: Floats, bounds: Indexes, frame: Floats, pr: bool, xlim: Range | None, out: Floats
) -> None:
    """Each segment's ROC or PR area, between any two values of x."""
    left, right = (0.0, 1.0) if xlim is None else xlim
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp = fp = total = 0.0
        low, high = left * negatives, right * negatives if right < 1 else math.inf
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            gap, hit, tied = counts[step, GAP], counts[step, HIT], counts[step, TIED]
            if pr:
                total += pr_in_range(tp, fp + gap, hit, tied, positives, xlim)
            elif xlim is None:
                total += roc_piece(tp, 0.0, gap) + roc_piece(tp, hit, tied)
            else:
                total += roc_between(tp, fp, 0.0, gap, low, high)
                total += roc_between(tp, fp + gap, hit, tied, low, high)
            tp += hit
            fp += gap + tied
        total /= positives if pr else positives * negatives
        total = 0.0 if total < 0 else right - left if total > right - left else total
        out[segment] = math.nan if positives * negatives == 0 else total


@kernel
def area_above(
    counts: Floats,
    bounds: Indexes,
    frame: Floats,
    pr: bool,
    left: float,
    right: float,
    floor: float,
    out: Floats,
) -> None:
    """Each segment's area between two values of x, and above the line y = floor."""
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp = fp = total = 0.0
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
                        total += pr_between(tp, fp, hit, misses, low, high)
                    else:
                        total += roc_between(tp, fp, hit, misses, low, high) / positives
                    total -= floor * (high - low)
            tp += hit
            fp += misses
        out[segment] = math.nan if positives * negatives == 0 else max(total / span, 0.0)


@summing_kernel
def average_precisions(
    counts: Floats, rows: Floats | None, bounds: Indexes, frame: Floats, out: Floats
) -> None:
    """Mean precision at the positives: through ties by any `rows`, and after each tied group."""
    for segment in range(len(bounds) - 1):
        tp = fp = through = after = 0.0
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            if hit > 0:
                members = 1.0 if rows is None else rows[step, HIT] + rows[step, TIED]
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
    counts: Floats,
    bounds: Indexes,
    per_tp: float,
    per_fp: float,
    targets: Floats,
    last: bool,
    out: Floats,
) -> None:
    """Where `per_tp * tp + per_fp * fp` first (or last) equals each of a segment's rising targets.

    Gives tp, fp and the step there, in `out[segment, target]`.
    """
    for segment in range(len(bounds) - 1):
        tp = fp = 0.0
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
    enters, leaves = within(at, length, low, high)
    if leaves <= enters:
        return min(max(at, low), high)
    middle = at + length * (enters + leaves) / 2
    return enters * low + (leaves - enters) * middle + (1 - leaves) * high


@kernel
def roc_influence(
    counts: Floats,
    bounds: Indexes,
    frame: Floats,
    areas: Floats,
    left: float,
    right: float,
    heights: Floats | None,
    out: Floats,
) -> None:
    """Each cell's placement value, centred, over its class's weight.

    For part of the range, `heights[segment]` is the true positives at `left` and at `right`: a
    negative outside it counts as if it stood at the edge.
    """
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp = fp = 0.0
        low, high = left * negatives, right * negatives
        bottom = 0.0 if heights is None else heights[segment, 0]
        top = positives if heights is None else heights[segment, 1]
        scale = 1 / (positives * negatives)
        hit_mean = areas[segment] * negatives
        miss_mean = areas[segment] * positives + left * bottom + (1 - right) * top
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            if heights is None:
                above_gap, above_hit, above_tied = tp, fp + tied / 2, tp + hit / 2
            else:
                above_gap = min(max(tp, bottom), top)
                above_hit = _clipped_mean(fp, tied, low, high)
                above_tied = _clipped_mean(tp, hit, bottom, top)
            out[step, GAP] = (above_gap - miss_mean) * scale
            out[step, HIT] = (high - above_hit - hit_mean) * scale
            out[step, TIED] = (above_tied - miss_mean) * scale
            tp += hit
            fp += tied


@kernel
def pr_influence(
    counts: Floats,
    rows: Floats,
    bounds: Indexes,
    frame: Floats,
    areas: Floats,
    xlim: Range | None,
    out: Floats,
) -> None:
    """What the PR area loses without one row of a cell, for each unit of that row's weight.

    A positive's loss is scaled by the share of positives left, as a placement value is.

    Leaving a row out changes the steps above it (through the recall range only), its own step,
    and the steps below it. With weights, the row is taken to weigh the mean of those it could be.
    """
    is_plain = counts is rows and xlim is None
    for segment in range(len(bounds) - 1):
        positives = frame[segment, POSITIVES]
        typical = positives / frame[segment, POSITIVE_ROWS]
        tp = fp = tp_rows = fp_rows = 0.0
        # What the steps so far gain without a later positive, an earlier one, or a negative.
        above_hit = below_hit = below_miss = 0.0
        steps = range(uint64(bounds[segment]), uint64(bounds[segment + 1]))
        for step in steps:
            hit, tied = counts[step, HIT], counts[step, TIED]
            fp += counts[step, GAP]
            fp_rows += rows[step, GAP]
            out[step, GAP] = -below_miss
            base = own_hit = own_miss = 0.0
            if is_plain and tied == 0 and tp * fp * hit > 0:
                # What follows, for pieces that are each `hit - fp * log(1 + hit / (tp + fp))`.
                growth = _log_growth(tp + fp, hit, False)
                without = _log_growth(tp + fp - 1, hit, False)
                below_hit += fp * (growth - without)
                below_miss += fp * (growth - without) + without
                own_hit = fp * _log_growth(tp + fp + hit - 1, 1.0, False) - 1
            elif hit > 0:
                base = pr_in_range(tp, fp, hit, tied, positives, xlim)
                if tp_rows:
                    w = tp / tp_rows
                    less = pr_in_range(tp - w, fp, hit, tied, positives - w, xlim)
                    below_hit += (less - base) / w
                if fp_rows:
                    w = fp / fp_rows
                    less = pr_in_range(tp, fp - w, hit, tied, positives, xlim)
                    below_miss += (less - base) / w
                w = hit / rows[step, HIT]
                own_hit = (pr_in_range(tp, fp, hit - w, tied, positives - w, xlim) - base) / w
                if tied > 0:
                    w = tied / rows[step, TIED]
                    less = pr_in_range(tp, fp, hit, tied - w, positives, xlim)
                    own_miss = (less - base) / w
            out[step, HIT] = above_hit + own_hit - below_hit
            out[step, TIED] = own_miss - below_miss
            if xlim is not None:
                less = pr_in_range(tp, fp, hit, tied, positives - typical, xlim)
                above_hit += (less - base) / typical
            tp += hit
            fp += tied
            tp_rows += rows[step, HIT]
            fp_rows += rows[step, TIED]
        hit_rest = below_hit + areas[segment]
        scale = -1 / positives
        for step in steps:
            out[step, GAP] = (out[step, GAP] + below_miss) * scale
            out[step, HIT] = (out[step, HIT] + hit_rest) * scale
            out[step, TIED] = (out[step, TIED] + below_miss) * scale
