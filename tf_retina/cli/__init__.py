"""The tf-retina command: one module a verb."""
