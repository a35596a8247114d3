# Savers that are flawed on purpose. params/predictions-flawed.csv says what each must get.
subjects:
  - store: reference
    protection: [lenient, side-mac, side-bound, history-only, withheld, counter, encoded, noisy, keyless]
