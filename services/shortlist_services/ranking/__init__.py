"""The ranking service, and the client by which the gateway calls it."""
