"""Results that are kept for machines that cannot get them."""
