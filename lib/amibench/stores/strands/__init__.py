"""The code that measures the session managers of Strands Agents."""
