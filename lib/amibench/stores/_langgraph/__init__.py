"""What the LangGraph stores share: workloads and the driver on one side, the format on the other."""
