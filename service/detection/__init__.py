"""Detection by example. Start with `pipeline.py`.

Array names end in their dimensions: N and M examples or boxes, K classes, Q queries, P (query, class) pairs, T tiles,
D the semantic width, A the appearance width, R traits, E a whole prompt. A box is (x1, y1, x2, y2) as fractions of the
image, unless its comment says otherwise.
"""
