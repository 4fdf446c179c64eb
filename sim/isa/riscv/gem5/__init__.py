"""RISC-V as gem5 runs it."""
