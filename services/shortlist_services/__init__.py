"""The gateway, the three internal services, and the runtime that they share."""
