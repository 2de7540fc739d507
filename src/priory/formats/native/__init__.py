"""The native file: one schema for every kind of model, in TOML or JSON."""
