"""Shows results to people: charts, the page, the summary, the gate's answer and the terminal table."""
