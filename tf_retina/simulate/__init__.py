"""Simulated lesions with known labels, on real or drawn backgrounds."""
