"""How the command line shows what the functions return."""
