"""Labelling in the browser: from tasks to demos, one screen at a time."""
