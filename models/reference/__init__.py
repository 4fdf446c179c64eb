"""Arithmetic on Python integers, which generated code is compared with."""
