"""Settling a study, fitting its candidates and choosing among them."""
