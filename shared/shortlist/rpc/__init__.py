"""gRPC channels, and the conversion of the public API's messages."""
