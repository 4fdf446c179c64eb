"""x86-64, run on this CPU."""
