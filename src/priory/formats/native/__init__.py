"""The native file: one schema for every kind of model, in TOML or JSON.

The module named by a document's `kind` has `to_document(model)` and `from_document(document)`.
Neither deals with the keys `format` and `kind`. They build on `documents`, `rows` and `tables`.
"""
