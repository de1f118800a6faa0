"""Information criteria and best subsets."""
