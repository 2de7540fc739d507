"""Decimal text to float64 in a compiled loop, for large files.

Short numbers take one exact division or product (Clinger, 1990). Others are multiplied by a
64-bit power of ten (after Lemire, "Number parsing at a gigabyte per second", 2021). The few
that land too near a tie for that to settle, and anything that is not a number, are handed back.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined, lean_kernel

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

_REACH = 280  # Within 10^±280 nothing overflows or is subnormal.
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _A, _E, _N = b" +-.09aen"
_LOWER_CASE = 32
_U = np.uint64


@cache
def powers_of_ten() -> tuple[Words, Ints]:
    """For each power in reach, its leading 64 bits and the power of two that scales them."""
    scaled = [(10**q << 1100) if q >= 0 else (1 << 1100) // 10**-q for q in range(-_REACH, _REACH)]
    drops = [value.bit_length() - 64 for value in scaled]
    leading = [value >> drop for value, drop in zip(scaled, drops, strict=True)]
    return np.array(leading, np.uint64), np.array(drops, np.int64) - 1100


@lean_kernel
def scan(text: Bytes, leading: Words, twos: Ints, values: Floats, hard: Ints) -> tuple[int, int]:
    """Convert each word of `text`, which ends in a space, and count the words and the hard ones.

    `hard` gets the indexes of the words handed back, and their `values` are where they start.
    """
    at = count = hard_count = 0
    while at < len(text):
        first = _byte(text, at)
        if first == _SPACE:
            at += 1
            continue
        if first == _N and _byte(text, at + 1) == _A and _byte(text, at + 2) == _N:
            end, value = at + 3, np.nan
        else:
            end, value = _number(text, at + (first in (_PLUS, _MINUS)), leading, twos)
        if value < 0 or _byte(text, end) != _SPACE:
            while _byte(text, end) != _SPACE:
                end += 1
            values[count], hard[hard_count] = at, count
            hard_count += 1
        else:
            values[count] = -value if first == _MINUS else value
        count += 1
        at = end + 1
    return count, hard_count


@inlined
def _byte(text: Bytes, at: int) -> int:
    return np.int64(text[_U(at)])  # type: ignore[return-value]


@inlined
def _number(text: Bytes, at: int, leading: Words, twos: Ints) -> tuple[int, float]:
    """Where an unsigned number ends, and its value, or -1 if it is hard."""
    digits, power, start, point, is_cut = _U(0), 0, at, -1, False
    while True:
        byte = _byte(text, at)
        if _ZERO <= byte <= _NINE:
            if digits < _U(10**18):
                digits = digits * _U(10) + _U(byte - _ZERO)
            else:
                power, is_cut = power + 1, True
        elif byte == _POINT and point < 0:
            point = at
        else:
            break
        at += 1
    if at - start == (point >= 0):
        return at, -1.0
    if point >= 0:
        power -= at - point - 1
    if byte | _LOWER_CASE == _E:
        sign = _byte(text, at + 1)
        at = start = at + 1 + (sign in (_PLUS, _MINUS))
        exponent = 0
        while _ZERO <= _byte(text, at) <= _NINE and at - start < 9:
            exponent = 10 * exponent + _byte(text, at) - _ZERO
            at += 1
        if at == start:
            return at, -1.0
        power += -exponent if sign == _MINUS else exponent
    if digits <= _U(2**53) and -22 <= power <= 22:
        scale = _EXACT_POWERS[abs(power)]
        return at, float(digits) / scale if power < 0 else float(digits) * scale
    if digits == _U(0) or not -_REACH <= power < _REACH:
        return at, -1.0
    return at, _rounded(digits, leading[power + _REACH], twos[power + _REACH], is_cut)


def _rounded(digits: np.uint64, ten: np.uint64, twos: int, is_cut: bool) -> float:
    """The float nearest to digits × ten × 2^twos, or -1 if what was cut off could change it."""
    for step in (32, 16, 8, 4, 2, 1):
        if digits >> _U(64 - step) == _U(0):
            digits, twos = digits << _U(step), twos - step
    product = _high_half(digits, ten)
    spare = _U(10) + (product >> _U(63))  # The bits below the 53 that are kept.
    half, rest = _U(1) << (spare - _U(1)), product & ((_U(1) << spare) - _U(1))
    # The true product is larger by less than 2, or by less than 18 if digits were cut.
    if half - _U(18 if is_cut else 2) <= rest <= half:
        return -1.0
    return math.ldexp(float((product >> spare) + _U(rest > half)), int(twos + 64 + np.int64(spare)))


def _high_half(a: np.uint64, b: np.uint64) -> np.uint64:
    """The upper 64 bits of a 128-bit product."""
    shift, mask = _U(32), _U(0xFFFFFFFF)
    middle = (a >> shift) * (b & mask) + ((a & mask) * (b & mask) >> shift)
    other = (a & mask) * (b >> shift) + (middle & mask)
    return (a >> shift) * (b >> shift) + (middle >> shift) + (other >> shift)
