"""Training examples as sharded TFRecords."""

from tf_retina.quiet import start_tensorflow

start_tensorflow()
