"""The code that measures Agno's sessions in SqliteDb."""
