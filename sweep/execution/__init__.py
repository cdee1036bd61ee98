"""A plan in, columns out: on threads or on a cluster."""
