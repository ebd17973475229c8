"""Runs a project's Python for xform, which serves all that it reads."""
