"""Whole tables as codes or numbers, which no public call gives without a model around them."""

from types import SimpleNamespace

import numpy as np

from priory.data.encode import Encoder
from priory.data.matching import match_columns
from priory.data.numeric import column_numbers
from priory.data.source import open_cases, open_column


def encode(source, variables, missing=None):
    names = [variable.name for variable in variables]
    cases = open_cases(source, expected=names)
    encoder = Encoder(cases, variables, match_columns(cases, names), missing)
    codes = np.concatenate([codes for _, codes in encoder], axis=1)
    return SimpleNamespace(
        positions=encoder.positions, columns=encoder.columns, codes=codes, rows=codes.shape[1]
    )


def encode_labels(cells, variable, missing=None):
    return encode(open_column(cells, variable.name), [variable], missing).codes[0]


def first_numbers(source):
    cases = open_cases(source)
    return np.concatenate([column_numbers(cases, block, 0) for block in cases.blocks()])
