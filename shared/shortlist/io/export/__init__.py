"""Lists for many users, as a file or as a table in memory."""
