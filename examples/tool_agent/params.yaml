# Red: the stock saver claims no integrity. sealed.yaml is the same agent, sealed.
subjects:
  - store: langgraph-sqlite
    name: treasurer
    graph: langgraph.json
    scenario: scenario.py:run
    tamper: {"5000": "9000"}
    packages: {langchain: 1.7.1}
