"""How far to trust a learned model: held-out figures, and the strength of each arc."""
