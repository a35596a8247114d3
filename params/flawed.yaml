# Savers that are flawed on purpose. params/predictions-flawed.csv has the verdicts that each must get.
subjects:
  - store: reference
    protection: [lenient, side-mac, side-bound, history-only, withheld, counter, encoded, noisy, keyless]
