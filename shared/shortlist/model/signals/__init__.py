"""From stored events to what they say about a user."""
