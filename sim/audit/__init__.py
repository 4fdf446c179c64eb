"""Whether the branches and addresses of a program depend on its secret: see docs/explanation/audit.md."""
