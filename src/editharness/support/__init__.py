"""Plumbing that knows nothing of image edits: files, sockets, prompt templates and threads."""
