"""Each converter rounds correctly, and accepts the same text."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

import priory as pr
from priory.formats import decimals


@pytest.fixture(params=["numpy", "uncompiled", "compiled"], autouse=True)
def converter(request, monkeypatch):
    monkeypatch.setattr(
        pr.settings, "compile", "always" if request.param == "compiled" else "never"
    )
    monkeypatch.setattr(decimals, "should_compile", lambda _: request.param != "numpy")
    monkeypatch.setattr(decimals, "_BLOCK", 1000)


def test_numbers_beside_a_tie():
    rng, words = np.random.default_rng(1), []
    for value in rng.random(500) * 10.0 ** rng.integers(-30, 30, 500):
        with localcontext(prec=200):
            tie = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
            words += [f"{tie:.{digits}e}" for digits in (16, 17, 18, 19, 25, 150)]
    assert decimals.Decimals().add(words, 1).values.tolist() == list(map(float, words))


def test_numbers_are_those_of_float():
    rng = np.random.default_rng(0)
    values = rng.random(3000) * 10.0 ** rng.integers(-320, 300, 3000)
    words = [f"{value:.{rng.integers(1, 30)}g}" for value in values]
    words += [
        "9007199254740993",
        "2.2250738585072011e-308",
        "1e-999",
        ".5",
        "5.",
        "+1",
        "-0.25",
        "0e99",
        "2.0E-4",
    ]
    words += ["0." + "0" * 200 + "1"]
    batch = decimals.Decimals(",")
    first, second = batch.add([",\n\t".join(words), " " * 3000], 1), batch.add(["1\xa02", "3"], 2)
    assert first.values.tolist() == list(map(float, words))
    assert (first.counts.tolist(), second.counts.tolist()) == ([len(words), 0], [2, 1])


@pytest.mark.parametrize(
    "word", ["nan", "inf", "1e999", "1_0", "0x10", "1-2", "1.2.3", "1e", ".", "-", "1f", "٣", "1\0"]
)
def test_anything_else_is_refused_at_its_line(word):
    run = decimals.Decimals().add([f"1 2\n3 {word} 4"], 10)
    with pytest.raises(pr.FormatError, match="line 11: Expected a number"):
        run.values.tolist()
