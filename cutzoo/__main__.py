"""`python -m cutzoo`."""

import sys

from cutzoo.present.cli import main

if __name__ == "__main__":
    sys.exit(main())
