"""Trained networks applied to prepared scans."""
