"""What a user asks to be generated or run."""
