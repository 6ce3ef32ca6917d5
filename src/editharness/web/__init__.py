"""The pages: the report of a run, the gallery of scores, and labelling."""
