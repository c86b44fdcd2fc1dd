"""DETR-ViP: detection from example boxes. Start reading at `model.py`.

Tensor names end in their dimensions:

    B images        K prompts (classes)   Q queries        T image tokens
    G groups of example boxes             N boxes in a group
    H, W rows and columns of a map        D model width    A width of appearance
    E width of a whole prompt             4 a box, as normalised (cx, cy, w, h)

All images of a batch have one size, so there is no padding and no image depends on its neighbours.
"""
