"""Another name for `attribution_benchmark`."""

import sys

import attribution_benchmark

if __name__ == "__main__":
    from attribution_benchmark._cli.main import main

    main()
else:
    sys.modules[__name__] = attribution_benchmark
