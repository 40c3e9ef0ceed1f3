"""The Keras networks."""

from tf_retina.quiet import start_tensorflow

start_tensorflow()
