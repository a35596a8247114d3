subjects:
  - store: ./
    name: notes
    checksum: [none, sha256]
    gaps: [T1, T2, T3, T4, T5, T6, T7, T8, T9] # anyone can compute a checksum
