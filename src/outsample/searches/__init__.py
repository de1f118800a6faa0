"""Drop-in replacements for scikit-learn's two searches."""
