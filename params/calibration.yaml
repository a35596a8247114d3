# The calibration ladder: savers built to stop known edits. params/predictions.csv says which.
subjects:
  - store: reference
    protection: [mac, bound, chained, anchored]
    on_failure: [reject, warn, audit]
