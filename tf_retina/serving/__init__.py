"""Exports of a trained run."""
