"""The training loop, and what each network learns from."""

from tf_retina.quiet import start_tensorflow

start_tensorflow()
