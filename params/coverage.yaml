# For `amibench coverage`: what encryption protects in a checkpoint, beside the calibration ladder.
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
  - store: reference
    protection: [mac, bound, chained, anchored]
