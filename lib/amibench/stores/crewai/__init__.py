"""The code that measures CrewAI's Memory on LanceDB."""
