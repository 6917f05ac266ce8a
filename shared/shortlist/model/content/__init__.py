"""Items' and users' attributes as tokens and numbers."""
