"""Timing a trace on gem5's RISC-V O3 CPU. docs/explanation/gem5.md describes the method.

flow cuts the trace into blocks, dataflow turns a block into operations on values, registers
places those, classes gives each operation an instruction, addresses places the data, and assembly
writes the program from each block's body. mapping describes the CPU that runs it.
"""
