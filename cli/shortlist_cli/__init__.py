"""The `shortlist` command."""
