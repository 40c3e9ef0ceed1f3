"""The same as `tf-retina train_ez`."""

from tf_retina.cli.main import launch

if __name__ == "__main__":
    launch("train_ez")
