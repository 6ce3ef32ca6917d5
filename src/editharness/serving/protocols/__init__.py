"""One module for each wire format. Each turns a request into tasks, and judgements into its answer."""
