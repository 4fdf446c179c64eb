"""What can be said of a program besides its cycles."""
