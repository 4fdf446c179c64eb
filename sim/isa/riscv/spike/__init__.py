"""Running RISC-V programs on Spike, the reference simulator."""
