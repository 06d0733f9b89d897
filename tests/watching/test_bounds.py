"""Every fast test of an array gives the verdict of the plain comparison."""

import numpy as np
import pytest

from rlinspect.structure.bounds import Bounds

FLOATS = [0, -0.0, 1e-7, -1e-7, 0.5, 1, 1.001, -1, 9, 10, 6e4, -6e4, 3e38, -3e38, 1e308, np.nan, -np.nan]
NUMBERS = {"f": [*FLOATS, np.inf, -np.inf], "i": [0, 1, -1, 9, 10, 127, -128]}


@pytest.mark.parametrize("dtype", [*map(np.dtype, ["f2", "f4", "f8", ">f4", "i1", "i8"])], ids=str)
@pytest.mark.parametrize("shape", [(), (3,), (15,), (8, 8), (600,)], ids=str)
def test_one_number_among_good_ones(dtype, shape):
    ramp = np.arange(int(np.prod(shape))).reshape(shape) % 2 + 1
    for low, high in [(None, None), (0, None), (0, 1), (0, 9), (-1, 1), (None, 9), (0, ramp), (-ramp, ramp)]:
        bounds = Bounds(low, high, shape, dtype)
        for number in NUMBERS[dtype.kind]:
            array = np.zeros(shape, dtype).T
            with np.errstate(over="ignore"):
                array[(-1,) * len(shape)] = number
            is_inside = (np.isfinite(array) & (array >= bounds.low) & (array <= bounds.high)).all()
            for test in (bounds.holds, bounds.holds_in_dtype):
                assert (test is None or test(array)) == is_inside, (low, high, number)
