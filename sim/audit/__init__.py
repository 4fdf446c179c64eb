"""Whether the branches and addresses of a program depend on its secret."""
