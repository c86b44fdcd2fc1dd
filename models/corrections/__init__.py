"""How far a correction reaches. Imports no torch.

`scene.py` measures how two boxes differ, `cues.py` lays that out for boxes and marks, and `rule.py` turns it into a
pull on each box's score. The rule's few weights are fitted to simulated users. None names a class or a feature of the
tower, so the same weights serve every detector.

Array names end in their dimensions: N boxes, M marks, P pairs, G kinds of gap, S kinds of overlap, C cues, A width of
appearance, and 4 a box as normalised (x1, y1, x2, y2).
"""
