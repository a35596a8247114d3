# The reference savers, which are built to stop known edits. params/predictions.csv says which saver stops which.
subjects:
  - store: reference
    protection: [mac, bound, chained, anchored]
    on_failure: [reject, warn, audit]
