"""Networks and state diagrams, laid out and written as SVG, PNG or DOT."""
