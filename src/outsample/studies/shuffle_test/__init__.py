"""The whole choice, redone on shuffled labels."""
