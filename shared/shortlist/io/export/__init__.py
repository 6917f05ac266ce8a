"""Lists for many users, written to a file."""
