"""Direct execution: gem5 decodes the program itself, and computes its output."""
