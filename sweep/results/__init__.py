"""A study from its request to its result, with figures and report."""
