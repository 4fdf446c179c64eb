"""What hardware is known to take for exact programs, and how near each model comes."""
