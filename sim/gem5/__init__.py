"""The gem5 engines: the real simulator in syscall mode, configured from a core file."""
