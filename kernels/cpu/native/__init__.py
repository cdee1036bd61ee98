"""From a kernel's source to machine code. Numba is imported only when the cache misses."""
