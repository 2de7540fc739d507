"""Exact and sampled inference in conditional linear Gaussian networks."""
