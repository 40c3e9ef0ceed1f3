"""The same as `tf-retina fleck_records`."""

from tf_retina.cli.main import launch

if __name__ == "__main__":
    launch("fleck_records")
