"""x86-64 as gem5 runs it."""
