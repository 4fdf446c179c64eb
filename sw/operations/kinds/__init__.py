"""What an operation is, and the kinds of operation that modules build on."""
