import numpy as np
import pyarrow as pa
import pytest

from graphtide.data.ids import Ids


@pytest.mark.parametrize("prefix", ["", "a long start, é"])
@pytest.mark.parametrize("odd", [[], ["", "é", "ê"], ["1\0"], ["123456789", "123456780"]])
def test_many_ids_are_ordered_as_python_orders_them(prefix, odd):
    names = [
        prefix + name for name in [*odd, *map(str, np.random.default_rng(0).permutation(2000))]
    ]
    ids = Ids.from_arrow(pa.array(["cut off", *names], pa.large_string())[1:])
    assert ids.take(ids.order()).strings.tolist() == sorted(names)
