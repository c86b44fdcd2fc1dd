# A new head on the frozen DINOv2-S, for some thousands of images and one GPU.
preset: small
steps: 7500
batch_size: 32
augmentation:
  scales: [0.8, 0.9, 1.0]
  crop: 0.65
  smallest_crop: 0.45
  brightness: 0.25
prompting:
  text_share: 0
  most_examples: 4
  images_per_class: 4
  leave_out_own: true
  same_image_share: 0.4
  drop_class: 0.25
  drop_sense: 0.5
  force_open: 0.8
losses:
  class_loss: iou-aware
  classes: 1.5
  denoising: 0.7
  denoising_boxes: 48
  denoising_noise: 0.7
  dense_boxes: 1
  alignment: 0.3
  distillation: 0.3
optimiser:
  kind: muon
  learning_rate: 1.5e-3
  weight_decay: 0.1
  clip_norm: 1
  warmup_steps: 80
  decay: linear
text:
  library: transformers
  name: sentence-transformers/all-MiniLM-L6-v2
