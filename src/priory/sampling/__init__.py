"""Drawing, weighting and resampling."""
