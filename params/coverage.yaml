# For `amibench coverage`: what encryption protects in a checkpoint, beside the reference savers.
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
  - store: reference
    protection: [mac, bound, chained, anchored]
