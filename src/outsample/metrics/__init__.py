"""Metrics, and scoring kept predictions with them."""
