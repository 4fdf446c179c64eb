"""What the unit costs, according to Yosys.

docs/guides/vector-multiplier.md has the method and its limits.
"""
