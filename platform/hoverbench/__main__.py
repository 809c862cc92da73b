import os
import sys

# `python -m` puts the working folder first, where a signal.py would shadow the standard one.
if sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from hoverbench.cli import main

sys.exit(main())
