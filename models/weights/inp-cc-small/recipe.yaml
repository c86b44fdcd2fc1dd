# How the shipped model was trained. MODEL_CARD.md says what data/ holds.
extends: inp-cc-small
data:
  - {labels: data/vcoco/train.json, decode_first: false}
  - {labels: data/vcoco-trainval/trainval.json, decode_first: false}
objects:
  - {labels: data/everyday, decode_first: false}
