"""Prediction error from bootstrap samples."""
