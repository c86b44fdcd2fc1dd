"""INP-CC (Lei et al. 2025): open-vocabulary human-object interactions, in two designs. See docs/models.md.

Tensor names end in their dimensions:

    B images      N boxes      P pairs, which are the decoder's queries      T image tokens      L prompt tokens
    C interaction classes      K object classes      M prompts of the pool   R regions round a box
    D the network's width      A width of appearance     E width of an embedding F width of a text feature
"""
