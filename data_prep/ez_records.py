"""The same as `tf-retina ez_records`."""

from tf_retina.cli.main import launch

if __name__ == "__main__":
    launch("ez_records")
