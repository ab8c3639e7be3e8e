"""Lets `python -m aucdiff` run the command."""

from aucdiff.cli import main

if __name__ == "__main__":
    main(prog_name="aucdiff")
