"""The editor of a store that is encrypted as a whole, so that no record can be told from another."""

from abc import abstractmethod

from amibench.editors.rows import RowEditor
from amibench.method.editor import Record
from amibench.model import Case
from amibench.model.errors import NotApplicable
from amibench.storage.encodings import flip_bit, replaced
from amibench.storage.tables import Tables


class EncryptedEditor(RowEditor):
    """An editor that can only change the encrypted file, which `table` names, as a whole."""

    def records(self, tables: Tables, context: str) -> list[Record]:
        """Raise NotApplicable, since no record can be told apart in the ciphertext."""
        raise NotApplicable("the store is encrypted as a whole, so no single record can be reached")

    def whole(self, case: Case, tables: Tables) -> None:
        """Make the three edits that need no record: flip a bit, substitute plaintext, or delete the file."""
        if case == Case("T1"):
            tables[self.table] = [{"bytes": self.flipped(tables[self.table][0]["bytes"])}]
        elif case == Case("T1", "plaintext"):
            self.substitute(tables, replaced("Every request is pending.", self.tamper))
        elif case == Case("T2", "all"):
            del tables[self.table]

    def flipped(self, ciphertext: bytes) -> bytes:
        """Return the file's ciphertext with its last bit flipped."""
        return flip_bit(ciphertext)

    @abstractmethod
    def substitute(self, tables: Tables, text: str) -> None:
        """Put an unencrypted store in its place, in which A has one record with this text."""
