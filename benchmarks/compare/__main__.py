import sys

from benchmarks.compare.command import main

sys.exit(main())
