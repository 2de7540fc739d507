"""Extended and unscented Kalman filters and smoothers."""
