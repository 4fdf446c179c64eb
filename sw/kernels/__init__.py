"""The functions that are generated and proved, and the choice of a representation for them."""
