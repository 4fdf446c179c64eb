"""Compiling and linking a program, and the cache of all that is made of one."""
