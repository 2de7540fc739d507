import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priory.temporal.particles.swarm import SCHEMES, resample, uniforms_needed


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_is_unbiased(scheme):
    weights, rng = np.array([0.45, 0.3, 0.15, 0.1]), np.random.default_rng(0)
    draws = [resample(weights, rng.random(uniforms_needed(scheme, 4)), scheme) for _ in range(4000)]
    assert np.bincount(np.ravel(draws)) / 4000 == pytest.approx([1.8, 1.2, 0.6, 0.4], abs=0.05)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([0, 0, 1, 3, 1e-300]), min_size=1, max_size=12).filter(any),
    st.sampled_from([0, 0.5, 1 - 2**-53]),
    st.sampled_from(SCHEMES),
)
def test_a_particle_with_no_weight_is_never_chosen(given_weights, uniform, scheme):
    weights = np.array(given_weights) / sum(given_weights)
    parents = resample(weights, np.full(uniforms_needed(scheme, len(weights)), uniform), scheme)
    assert len(parents) == len(weights)
    assert weights[parents].all()
