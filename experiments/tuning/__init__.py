"""Searching for faster code, with the pipeline model as the cost."""
