"""What an instruction set gives to the engines. Start at isa.py."""
