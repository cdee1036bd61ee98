"""Stages as machine code for this processor, and the loop that takes runs through them."""
