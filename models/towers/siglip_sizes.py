"""The constants of the published SigLIP-B/16. Imports no torch."""

WIDTH, DEPTH, HEADS = 768, 12, 12
PIXELS, PATCH = 224, 16
VOCABULARY, CONTEXT = 32_000, 64
END_TOKEN = 1
"""It also pads a text to `CONTEXT` tokens."""
LOGIT_SCALE, LOGIT_BIAS = 117.33, -12.93
"""From the cosine of a picture and a text to the logit that they belong together."""
