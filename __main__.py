"""`python -m layfigure`, for where the `layfigure` command is not on the PATH."""

import sys

from .cli.main import main

sys.exit(main())
