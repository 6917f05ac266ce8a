"""The candidate service, and the client by which the gateway calls it."""
