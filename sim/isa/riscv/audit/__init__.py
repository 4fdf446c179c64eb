"""What a RISC-V program shows as it runs, and how its instructions move secrets."""
