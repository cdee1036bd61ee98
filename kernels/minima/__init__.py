"""Find a function's minima by descending from many starts at once."""
