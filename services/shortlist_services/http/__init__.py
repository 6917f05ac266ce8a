"""The public API over HTTP and JSON. Only a gateway with an HTTP port imports this."""
