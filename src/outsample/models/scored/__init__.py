"""The parts of our own families, whose models add up scores and turn them into predictions."""
