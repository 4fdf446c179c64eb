"""The C and the assembly that turn kernels into whole functions."""
