"""The way of a request, from a query to a list. Start at `pipeline`."""
