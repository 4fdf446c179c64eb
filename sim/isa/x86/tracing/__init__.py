"""Tracing x86-64 code on this CPU."""
