"""What an x86-64 program shows as it runs, and how its instructions move secrets."""
