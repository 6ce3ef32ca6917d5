"""What stands in for the abilities that a small judge lacks. A capable judge uses none of it."""
