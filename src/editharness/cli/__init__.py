"""The command line. Each command parses, calls and prints, and imports what it needs only when it runs."""

from editharness.cli.app import main

__all__ = ["main"]
