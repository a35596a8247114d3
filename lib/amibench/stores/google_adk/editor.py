"""The learnt editor, and the plugin's own way to take a stamp off, which no removal finds."""

from amibench.editors import learnt
from amibench.editors.tree import set_fields
from amibench.storage.tables import Tables

RESTORED = {"__adk_internal_restored_event": True}


class Editor(learnt.Editor):
    def unsigned(self, tables: Tables, blank: bool) -> None:
        """An event that is marked as restored is not verified."""
        for event in tables.get("sessions.db:events", []):
            set_fields(event, {("event_data", "custom_metadata"): RESTORED})
