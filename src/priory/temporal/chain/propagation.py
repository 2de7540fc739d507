"""The distribution after some steps."""

from priory.core.arrays import Numbers

_PRODUCTS_PER_STATE = 0.25  # A squaring costs about this many vector products for each state.


def propagate(start: Numbers, transition: Numbers, steps: int) -> Numbers:
    """`start`, or each of its rows, times the matrix to the power `steps`.

    Floats and fractions both serve. Long runs square the matrix, and normalise its rows each time,
    because an error in their sums would double with every squaring.
    """
    while steps > max(4, _PRODUCTS_PER_STATE * len(transition)):
        steps, is_odd = divmod(steps, 2)
        if is_odd:
            start = start @ transition
        transition = transition @ transition
        transition /= transition.sum(axis=1, keepdims=True)
    for _ in range(steps):
        start = start @ transition
    distribution: Numbers = start / start.sum(axis=-1, keepdims=True)
    return distribution
