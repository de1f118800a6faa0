"""Noise, bias and variance."""
