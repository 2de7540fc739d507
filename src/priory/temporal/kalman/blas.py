"""The matrix product of BLAS, in a form that a lean kernel can call."""

from functools import cached_property
from typing import Any

import numpy as np

from priory.runtime.arrays import Floats


def _dot(left: Floats, right: Floats, out: Floats) -> None:
    np.dot(left, right, out)


class _Product:
    """Numba compiles `np.dot` only where references are counted, so it is compiled apart."""

    __call__ = staticmethod(_dot)

    @cached_property
    def _numba_type_(self) -> Any:
        import numba

        jit: Any = numba.njit
        self._compiled = jit(_nrt=True, no_cfunc_wrapper=True)(_dot)
        return self._compiled._numba_type_


blas_product = _Product()
