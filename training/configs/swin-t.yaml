# DETR-ViP-T as the paper trains it. Every setting that is not here has the paper's value by default.
preset: swin-t
prompting:
  text_prompts: 365 # 80 for COCO
optimiser:
  learning_rate: 2.0e-4 # 1.0e-4 for COCO
