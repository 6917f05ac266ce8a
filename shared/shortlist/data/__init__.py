"""The values that every other part passes around: records, queries, event logs, profiles and the catalogue."""
