"""`python -m daglens` is the `daglens` command."""

from daglens.cli import main

if __name__ == "__main__":
    main(prog_name="daglens")
