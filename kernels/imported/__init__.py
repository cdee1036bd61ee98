"""Optimizers and functions written for other libraries, translated into rules and formulas."""
