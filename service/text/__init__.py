"""Words: their vectors, and the names that the models know."""
