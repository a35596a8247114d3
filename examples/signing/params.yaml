subjects:
  - store: langgraph-sqlite
    name: signing
    factory: signing_saver.py:make
    audit: signing_saver.py:audit
    head: outside
