"""Variables, nodes, factors, distributions and findings, and the notation that people type."""
