"""The tasks of `editharness demo`, drawn by code on photographs."""
