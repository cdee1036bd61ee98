"""Check compiled code against the Python that it was traced from."""
