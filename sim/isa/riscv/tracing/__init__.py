"""Traces of RISC-V programs, from the log of Spike."""
