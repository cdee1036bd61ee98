"""Call NumPy code on symbols, and get the graph of what it computes."""
