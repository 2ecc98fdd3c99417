"""`python -m gridplay.scripts`, where the `gridplay` command is not on the path."""

from .main import main

if __name__ == "__main__":
    raise SystemExit(main())
