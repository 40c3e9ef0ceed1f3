"""Training examples as sharded TFRecords."""
