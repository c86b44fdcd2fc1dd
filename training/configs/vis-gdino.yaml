# The baseline of the paper's ablation: DETR-ViP-T with every switch off.
extends: swin-t
network:
  encoder_fusion: none
  decoder_fusion: none
prompting:
  global_integration: false
losses:
  alignment: 0
  distillation: 0
