import sys

from hoverbench.cli import main

sys.exit(main())
