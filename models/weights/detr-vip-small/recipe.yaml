# The second phase of the shipped head's training. MODEL_CARD.md says how to fill data/ and run it.
extends: small
start_from: first-phase.safetensors
steps: 2400
batch_size: 4
workers: 0
save_every_steps: 100
augmentation:
  scales: [0.7, 0.75, 0.85]
  crop: 0.7
  smallest_crop: 0.5
losses:
  denoising_boxes: 24
  dense_boxes: 0.5
  alignment: 0  # most classes here have no real name
  distillation: 0
optimiser:
  learning_rate: 2.0e-4
  weight_decay: 0.01
  warmup_steps: 50
data:
  - {labels: data/everyday, holdout: 0.1, decode_first: false}
  - {labels: data/voc2012, holdout: 0.1, decode_first: false}
  - {labels: data/pasted, decode_first: false}
  - {labels: data/coins, holdout: 0.2, decode_first: false}
  - {labels: data/football, holdout: 0.2, decode_first: false}
  - {labels: data/meals, holdout: 0.2, decode_first: false}
  - {labels: data/orchard-apples, holdout: 0.2, decode_first: false}
  - {labels: data/pills, holdout: 0.2, decode_first: false}
  - {labels: data/playing-cards, holdout: 0.2, decode_first: false}
  - {labels: data/snack-packs, holdout: 0.2, decode_first: false}
  - {labels: data/thermal-drone, holdout: 0.2, decode_first: false}
  - {labels: data/rubik, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/hard_hats, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/masks, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/plate_chars, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/traffic_lights, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/street, holdout: 0.2, decode_first: false}
  - {labels: data/colonies, repeat: 3, holdout: 0.2, decode_first: false}
  - {labels: data/steel_bars-close-ups, decode_first: false}
  - {labels: data/pcb-close-ups, decode_first: false}
  - {labels: data/trees-close-ups, decode_first: false}
  - {labels: data/craters-close-ups, decode_first: false}
  - {labels: data/parking-close-ups, decode_first: false}
  - {labels: data/sem-particles-close-ups, decode_first: false}
