"""Models behind an HTTP API: one core, and a thin adapter for each provider's SDK."""
