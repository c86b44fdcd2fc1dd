"""Training and evaluation of DETR-ViP. Start reading at `objective.py` for the method and `trainer.py` for the loop.

Tensor names end in their dimensions, which are those of `models.detr_vip` and:

    M true boxes of an image      C classes of the whole vocabulary
    P prompts of a whole batch, one for each class of each image      F width of a raw text feature

Where images have different numbers of something, -1 pads its classes or indices.
"""
