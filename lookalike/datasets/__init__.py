"""Label formats, read and written. Imports no torch."""
