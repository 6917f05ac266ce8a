"""From tables to the store: which rows are events, items and users, and an account of what became of each."""
