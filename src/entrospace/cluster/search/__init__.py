"""The search for clusters that are narrow in some variables, against a background."""
