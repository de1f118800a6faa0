"""A fitted model, and its bounds for new rows."""
