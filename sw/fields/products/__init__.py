"""The ways of multiplying limbs and summing their products."""
