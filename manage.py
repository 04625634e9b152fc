#!/usr/bin/env python
"""The same commands as `claimgraph`."""

from pipeline.cli import main

if __name__ == "__main__":
    main()
