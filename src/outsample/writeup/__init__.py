"""The report and the methods paragraph."""
