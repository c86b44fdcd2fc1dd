# Every default that was written into a `detection.json` of format 1, but for the rules that calibration set. Never edit it.
least_score: 0.03
pairs_per_query: 2
max_exemplars: 128
max_drawn: 256
grouping: {least_presence: 0.05, related_likeness: 0.3, max_stored_passes: 3}
tiling: {tile_pixels: 476, overlap_pixels: 84, max_tiles: 400, levels_beyond_native: 4, tiny_pixels: 20.0,
  levels_for_tiny: 2, small_file_tiles: 24}
zooming: {several_objects: 5, many_objects: 30, pattern_likeness: 0.8, useful_enlargement: 2.0}
skipping: {least_tiles: 24, probes: 6, least_empty_share: 0.5, least_pixels: 15.0, hint_score: 0.1, least_recall: 0.9}
viewing: {good_aspect: 8.0, doublings: 3, close_up_area: 0.25, max_close_ups: 4, far_off_area: 0.1, far_pixels: 30.0,
  far_share: 0.5}
suppression: {duplicate_iou: 0.8, across_passes_iou: 0.45, second_label_iou: 0.7, second_label_share: 0.5}
classifying: {specimens_per_kind: 4, specimens_per_image: 48, specimens_per_class: 48, max_classes: 24,
  colour_weight: 2.5, aspect_weight: 0.03, sketch_weight: 0.08, scale_weight: 0.05, scale_weight_in_one_image: 1.0,
  falloff: 0.5, penalty: 0.1, behind_weight: 3.0, ahead_weight: 1.0, specimens_for_half_trust: 1.0,
  doubtful_margin: 1.5, max_crops: 16, same_crop_iou: 0.7}
validation: {max_images: 8, max_tiles: 100, background_iou: 0.3, least_background_score: 0.06, background_per_pass: 8,
  mistakes_per_logit: 1.0, least_gain: 2.0, least_gain_share: 0.05}
correcting: {max_marks: 64, duplicate_iou: 0.4}
pinning: {same_object_iou: 0.5, same_box_iou: 0.7, copied_iou: 0.9, shown_score: 0.1}
clicking: {off_centre_weight: 7.0, sure_score: 0.5, sure_pixels: 40.0, doubtful_score: 0.3}
checking: {least_own_score: 0.2, blank_own_score: 0.8, least_likeness: 0.15, rival_margin: 0.1}
counting: {least_pixels: 15.0, least_count: 10, near_share: 0.5, near_misses_each: 1.5}
naming: {candidates: 8, area_power: 0.1, novelty_power: 0.5, same_object_iou: 0.5, same_box_iou: 0.6, widening: 1.5,
  same_meaning: [0.93, 0.97], logit_weight: [0.35, 0.41, 0.25], lead_weight: [0.22, 0.2, 0.3], box_weight: 0.87,
  bias: [2.1, 2.3, 2.2], examples: 2, example_share: 0.5, least_probability: 0.05, score_power: [0.75, 0.9],
  detector_share: 0.6}
