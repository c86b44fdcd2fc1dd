# The shipped head, adapted to one labelled set in minutes on a CPU.
extends: small
start_from: shipped
steps: 200
batch_size: 2
workers: 0
calibration_images: 16
tower_cache_gb: 4
save_every_steps: 50
augmentation:
  scales: [1.0]
  crop: 0.3
  smallest_crop: 0.7
  least_object_pixels: 10
  window_pixels: 392
  views: 2
prompting:
  images_per_class: 2
  same_image_share: 0.25
  drop_class: 0.1
  one_class_share: 0.15
  absent_share: 0.1
  drop_sense: 0
losses:
  denoising_boxes: 24
  dense_boxes: 0
  # Users' class names are often codes that a text tower knows nothing of.
  alignment: 0
  distillation: 0
optimiser:
  kind: adamw
  learning_rate: 2.0e-4
  weight_decay: 1.0e-4
  warmup_steps: 10
