"""``python -m padicfit`` runs the command line."""

import sys

from padicfit.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
