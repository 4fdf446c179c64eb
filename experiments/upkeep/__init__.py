"""The programs behind the Makefile's benchmarks, records and coverage."""
