"""The `spike` engine."""
