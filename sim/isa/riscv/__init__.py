"""RV64GC and its extensions, run on Spike."""
