"""Readers: files in, scans out."""
