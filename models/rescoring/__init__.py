"""A second opinion on each of the network's detections, from cues that name no class. Imports no torch.

The network's score leans on the classes that it was trained on, and half ignores colour and size. A small network
corrects it from how a box compares with the examples, with rival classes, and with the other boxes found.

Array names end in their dimensions: Q queries, K classes, P (query, class) pairs, N examples, A width of appearance,
R traits, C cues, and 4 a box as normalised (x1, y1, x2, y2).
"""
