# The authors' recipe for SWIG-HOI, for one GPU. Name the labels with --data and their table with --names.
method: inp-cc
preset: clip-b16
network:
  design: {queries: 30}
  prompts: {pool: 128}
batch_size: 128
augmentation:
  crop_side: 0.7
