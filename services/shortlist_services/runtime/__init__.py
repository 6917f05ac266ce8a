"""What the four services share: serving calls, calling each other, and running as processes."""
