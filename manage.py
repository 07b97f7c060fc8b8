#!/usr/bin/env python
"""The `casewright` command, for a checkout."""

from webapp.commands import main

if __name__ == "__main__":
    main()
