"""Matchers: from a reading to a template, and from two templates to a raw score."""
