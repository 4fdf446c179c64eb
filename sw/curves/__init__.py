"""Curve formulas, each written once against any field."""
