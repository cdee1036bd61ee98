"""Flags, keywords and study files in, checked options out."""
