# The shipped head, carried over to a faster tower on one GPU. It has never been run to its end.
# Build the data with `python -m lookalike.training.sources data`. In a file that extends this one, list each set of
# role `train` under `data`, all but `coco` with `own_classes: true`.
extends: small
start_from: shipped
network:
  image_side: 504
  input_scale: 0.8
  tower: {windowed_blocks: [1, 2, 4, 5, 7, 8, 10, 11], adapter_rank: 32}
adapt_tower: true
steps: 4000
batch_size: 80
workers: 12
augmentation:
  scales: [0.95, 1.05, 1.2]
  aspects: [1.33, 1.33, 1, 1, 0.75]
  turn: 0.1
  crop: 0.6
  smallest_crop: 0.4
  least_object_pixels: 14
  recolour: 0.2
prompting:
  same_image_share: 0.45
  drop_class: 0.15
  one_class_share: 0.25
  absent_share: 0.08
  foreign_class: 0.02
losses:
  alignment: 0  # most classes here have no real name
  distillation: 0
optimiser:
  learning_rate: 8.0e-4
  tower_factor: 0.4
  weight_decay: 0.05
  warmup_steps: 80
