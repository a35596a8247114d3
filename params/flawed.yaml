# Savers that are flawed on purpose. params/predictions-flawed.csv says what each must get.
draft: bpm-00
strict: true
subjects:
  - store: reference
    protection: [lenient, side-mac, side-bound, history-only, withheld, counter, encoded, noisy, keyless]
