"""Directed and partly directed graphs, and the independences that they assert."""
