strict: true
subjects:
  - store: ./
    name: notes
    checksum: [none, sha256]
