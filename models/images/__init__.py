"""The one image decoder. Imports no torch."""
