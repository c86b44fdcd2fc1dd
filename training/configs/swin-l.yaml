# DETR-ViP-L as the paper trains it.
extends: swin-t
preset: swin-l
