"""Points along a curve that straight lines may join."""

import math

import numpy as np
from numpy import int64, uint64

from aucdiff.kernels.areas import GAP, HIT, NEGATIVES, POSITIVES, TIED
from aucdiff.kernels.jit import inlined, kernel

Pair = tuple[float, float]
# The true and false positives before a piece of a step, and those in it.
Piece = tuple[float, float, float, float]


@inlined
def _point(piece: Piece, share: float, pr: bool, positives: float, negatives: float) -> Pair:
    tp, fp, hit, misses = piece
    tp, fp = tp + share * hit, fp + share * misses
    if not pr:
        return fp / negatives, tp / positives
    return tp / positives, tp / (tp + fp) if tp + fp > 0 else hit / (hit + misses)


@inlined
def _narrowed(shares: Pair, start: float, change: float) -> Pair:
    """Those of the shares at which `start + share * change` is not negative."""
    enters, leaves = shares
    if change > 0:
        return max(enters, -start / change), leaves
    if change < 0:
        return enters, min(leaves, -start / change)
    return enters, leaves if start >= 0 else -1.0


@inlined
def _inside(piece: Piece, pr: bool, positives: float, negatives: float, box: Piece) -> Pair:
    """The shares of the way along a piece at which it enters and leaves the box."""
    tp, fp, hit, misses = piece
    left, right, bottom, top = box
    at, run, span = (tp, hit, positives) if pr else (fp, misses, negatives)
    whole, growth = (tp + fp, hit + misses) if pr else (positives, 0.0)
    shares = _narrowed((0.0, 1.0), at - left * span, run)
    shares = _narrowed(shares, tp - bottom * whole, hit - bottom * growth)
    if right < 1:
        shares = _narrowed(shares, right * span - at, -run)
    if top < 1:
        shares = _narrowed(shares, top * whole - tp, top * growth - hit)
    return shares


@inlined
def _chord_end(piece: Piece, share: float, precision: float, tolerance: float) -> float:
    """The furthest share that a straight line can reach within `tolerance` of the PR hyperbola."""
    tp, fp, hit, misses = piece
    size = hit + misses
    excess = abs(precision - hit / size)  # falls as one over the weight called
    if excess <= tolerance:
        return 1.0
    growth = excess / (math.sqrt(excess) - math.sqrt(tolerance)) ** 2
    return share + (growth - 1) * ((tp + fp) / size + share)


@inlined
def _put(xy: np.ndarray, ends: np.ndarray, count: int64, point: Pair, step: int64) -> int64:
    if count < len(ends):
        xy[0, count], xy[1, count], ends[count] = point[0], point[1], step
    return count + 1


@kernel
def trace(
    counts: np.ndarray,
    bounds: np.ndarray,
    frame: np.ndarray,
    pr: bool,
    box: Piece,
    spacing: float,
    thin: bool,
    xy: np.ndarray,
    ends: np.ndarray,
    point_bounds: np.ndarray,
) -> None:
    """List the points of each segment's curve inside a box, as far as `xy` has room.

    Where a PR curve bends, the lines stay within a tenth of `spacing` of it. With `thin`, points
    are about `spacing` apart in x, and a corner nearer than that to the last point is skipped.
    `ends` gets the step that a point completes, or -1.
    """
    count, no_step = int64(0), int64(-1)  # plain integers would each compile `_put` again
    partial = box[0] > 0 or box[1] < 1 or box[2] > 0 or box[3] < 1
    for segment in range(len(bounds) - 1):
        positives, negatives = frame[segment, POSITIVES], frame[segment, NEGATIVES]
        tp = fp = 0.0
        start = listed = (0.0, 0.0)
        joined = skipped = False
        pieces = 2 * (bounds[segment + 1] - bounds[segment]) if positives * negatives > 0 else 0
        for index in range(2 * bounds[segment], 2 * bounds[segment] + pieces):
            step, is_gap = uint64(index >> 1), index & 1 == 0
            hit = 0.0 if is_gap else counts[step, HIT]
            misses = counts[step, GAP if is_gap else TIED]
            if hit + misses == 0:
                continue
            piece = (tp, fp, hit, misses)
            tp, fp = tp + hit, fp + misses
            share, leaves = _inside(piece, pr, positives, negatives, box) if partial else (0.0, 1.0)
            if share > leaves or (share == leaves and (joined or share < 1)):
                joined = False
                continue
            if not joined:
                start = listed = _point(piece, share, pr, positives, negatives)
                if share < leaves:
                    count = _put(xy, ends, count, start, no_step)
            end = _point(piece, leaves, pr, positives, negatives)
            run, rise = end[0] - start[0], end[1] - start[1]
            shows = not thin or max(run, abs(rise)) > spacing / 2
            if shows and skipped:
                count, listed = _put(xy, ends, count, start, no_step), start
            bends = pr and hit > 0 and abs(rise) > spacing / 10
            while shows and (bends or thin):
                ahead = _chord_end(piece, share, listed[1], spacing / 10) if bends else leaves
                if thin and run > spacing:
                    ahead = min(
                        ahead, share + spacing * (positives / hit if pr else negatives / misses)
                    )
                if not share < ahead < leaves:
                    break
                share, listed = ahead, _point(piece, ahead, pr, positives, negatives)
                count = _put(xy, ends, count, listed, no_step)
            skipped = not shows and max(end[0] - listed[0], abs(end[1] - listed[1])) < spacing
            if not skipped:
                completed = no_step if is_gap or leaves < 1 else index >> 1
                count, listed = _put(xy, ends, count, end, completed), end
            start, joined = end, leaves == 1
        if skipped:
            count = _put(xy, ends, count, start, no_step)
        point_bounds[segment + 1] = count
