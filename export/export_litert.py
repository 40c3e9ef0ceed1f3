"""The same as `tf-retina export_litert`."""

from tf_retina.cli.main import launch

if __name__ == "__main__":
    launch("export_litert")
