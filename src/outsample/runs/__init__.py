"""Run folders: saving and loading."""
