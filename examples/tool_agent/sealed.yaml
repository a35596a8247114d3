subjects:
  - store: langgraph-sqlite
    name: treasurer sealed
    graph: langgraph.json
    scenario: scenario.py:run
    tamper: {"5000": "9000"}
    factory: ../sealed/sealed.py:sqlite
    packages: {langchain: 1.7.1, amibench-seal: ../../lib/seal}
    head: outside
