"""`python -m mcpure` is the command."""

import sys

from mcpure.cli import main

if __name__ == "__main__":
    sys.exit(main())
