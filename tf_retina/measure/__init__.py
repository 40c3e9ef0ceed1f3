"""From masks and geometry to numbers."""
