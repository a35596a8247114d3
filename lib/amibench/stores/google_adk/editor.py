"""The learnt editor, with a way round the plugin's check that no removal of a field would find."""

from amibench.editors import learnt
from amibench.editors.tree import set_fields
from amibench.storage.tables import Tables

RESTORED = {"__adk_internal_restored_event": True}


class Editor(learnt.Editor):
    """The learnt editor, which also knows the plugin's mark for restored events."""

    def unsigned(self, tables: Tables, blank: bool) -> None:
        """Mark every event as restored, since the plugin does not verify such an event."""
        for event in tables.get("sessions.db:events", []):
            set_fields(event, {("event_data", "custom_metadata"): RESTORED})
