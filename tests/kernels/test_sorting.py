import numpy as np
import pytest

from aucdiff.kernels.sorting import SHORT, sort_segments

SHAPES = {
    "uniform": lambda words, shifts: words,
    "crowded at the bottom": lambda words, shifts: words >> shifts,
    "crowded at the top": lambda words, shifts: ~(words >> shifts),
    "narrow": lambda words, shifts: words >> np.uint64(51),
    "extremes": lambda words, shifts: np.array([0, 1, 2**63, 2**64 - 1], "u8")[shifts % 4],
    "falling": lambda words, shifts: np.sort(words)[::-1].copy(),
}


@pytest.mark.parametrize("row_bits", [0, 5])
@pytest.mark.parametrize("shape", SHAPES)
def test_sorts_each_segment_by_all_but_the_row_numbers(shape, row_bits):
    random = np.random.default_rng(0)
    bounds = np.cumsum([0, *range(2 * SHORT + 3), 1000, 0, 2**17])
    words = SHAPES[shape](
        *(random.integers(top, size=bounds[-1], dtype="u8") for top in (2**64, 64))
    )
    found = words.copy()
    sort_segments(found, bounds, row_bits)
    for own, given in zip(np.split(found, bounds), np.split(words, bounds), strict=True):
        np.testing.assert_array_equal(own >> row_bits, np.sort(given) >> row_bits)
        np.testing.assert_array_equal(np.sort(own), np.sort(given))
