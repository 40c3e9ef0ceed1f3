"""The same as `tf-retina export_model`."""

from tf_retina.cli.main import launch

if __name__ == "__main__":
    launch("export_model")
