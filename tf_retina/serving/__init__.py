"""Exports of a trained run."""

from tf_retina.quiet import start_tensorflow

start_tensorflow()
