"""The API server's verdict on an object, reached with no cluster."""
