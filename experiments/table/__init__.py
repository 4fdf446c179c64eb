"""A declared table, and how each of its cells is worked out."""
