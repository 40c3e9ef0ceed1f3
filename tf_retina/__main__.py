"""`python -m tf_retina`, for where the command is not on PATH."""

import sys

from tf_retina.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
