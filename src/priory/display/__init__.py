"""Plain rows, numbers and formulas, rendered as text or HTML."""
