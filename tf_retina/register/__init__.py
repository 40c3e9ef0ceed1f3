"""Align two images of one eye. Points are (y, x)."""
