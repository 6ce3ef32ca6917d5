"""One harness for many callers: the reward server in `app` and `server`, and Ray Data in `ray_data`."""
