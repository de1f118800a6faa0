"""The textbook calls, each with its arithmetic and its plot."""
