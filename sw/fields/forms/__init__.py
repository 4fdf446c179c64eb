"""The forms of limb: unsaturated, saturated and floating-point."""
