"""The configuration script that gem5 runs, joined from the parts in this folder.

The parts run in gem5's own Python, so nothing of radixlab's imports them. They import only the
standard library, gem5 and one another.
"""
