"""`python -m mms` is the `mms` command."""

import sys

from mms.cli.main import main

sys.exit(main())
