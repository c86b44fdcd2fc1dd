"""The sizes of SAM 2.1 tiny that the service needs too. Imports no torch."""

PIXELS = 896
"""The side of the square that an image is stretched to. It was trained at 1,024, where its windows need padding."""
CELL_PIXELS = 16
CELLS = PIXELS // CELL_PIXELS
"""Along a side."""
CELL_LOGITS = 4
"""Along a cell's side."""
WIDTH = 256
