"""Plain rows, numbers and formulas, rendered as text, Markdown, LaTeX or HTML."""
