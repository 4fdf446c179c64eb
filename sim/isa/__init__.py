"""The instruction sets, each in a folder of its own."""
