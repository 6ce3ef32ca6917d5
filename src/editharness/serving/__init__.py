"""One harness at scale: the reward server in `app`, and the scoring of a data set in `data_job`."""
