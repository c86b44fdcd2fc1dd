# The authors' recipe for HICO-DET, for one GPU. Name the labels with --data and their table with --names.
method: inp-cc
preset: clip-b16
batch_size: 64
calibration:
  negatives: none
  related: true
