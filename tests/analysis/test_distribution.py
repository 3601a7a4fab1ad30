import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from cloudletbench_analysis.stats.distribution import Distribution

samples = st.lists(st.floats(-1e7, 1e7, width=32), max_size=60).map(np.array)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(samples, samples, st.sampled_from([0, 1, 50, 95, 99.9, 100]))
def test_pooling_gives_the_percentile_of_all_samples(one, other, percentile):
    stored = TypeAdapter(Distribution)
    pooled = stored.validate_json(stored.dump_json(Distribution.of(one))) + Distribution.of(other)
    both = np.concatenate([one, other])
    assert pooled.count == len(both)
    if len(both):
        exact = np.percentile(both, percentile, method="inverted_cdf")
        assert pooled.percentile(percentile) == pytest.approx(exact, rel=5e-4, abs=1e-3)
        assert pooled.mean == pytest.approx(both.mean(), abs=1e-6)
    else:
        assert pooled.percentile(percentile) is pooled.spread() is pooled.mean is None


@pytest.mark.parametrize(
    "value", [0, 0.001, 0.999, 1, 9.999, 10, 99.99, 100, 600, 9999, 10_000, -0.25, -12.34]
)
def test_four_digits_survive(value):
    assert Distribution.of(np.array([-1e6, value, 1e6])).percentile(50) == value


def test_its_size_stops_growing():
    random = np.random.default_rng(1)
    pooled = sum((Distribution.of(random.uniform(10, 100, 50_000)) for _ in range(10)), Distribution())
    assert pooled.count == 500_000
    assert len(pooled.keys) <= 9001


def test_many_samples_are_counted_as_few_are():
    samples = np.random.default_rng(1).normal(5, 40, 20_000)
    at_once, in_parts = (
        Distribution.of(samples),
        sum(map(Distribution.of, np.split(samples, 10)), Distribution()),
    )
    assert at_once.spread() == in_parts.spread()
    np.testing.assert_equal((at_once.keys, at_once.counts), (in_parts.keys, in_parts.counts))
