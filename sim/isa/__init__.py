"""The instruction sets. Each is a folder whose definition.py has an `Isa`, called `ISA`."""
