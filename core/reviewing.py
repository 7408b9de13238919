"""The inbox of unknown and doubtful photos. Classifying fills it, and teaching from it is teaching's."""

from newkind.core.searching import Searching
from newkind.core.teaching import not_in_inbox
from newkind.labels import label_key
from newkind.schemas import Inbox, InboxPhoto
from newkind.store import vectors
from newkind.store.interface import Transaction
from newkind.store.records import InboxRecord


class Reviewing(Searching):
    def inbox(self) -> Inbox:
        """In groups that look alike, the largest first."""
        state = self.stored.read(lambda tx: tx.state)
        entries = self.stored.inbox.entries() if state.settings.inbox else []
        current = [entry for entry in entries if entry.extractor == state.active.extractor]
        embeddings = vectors.unpack([entry.embedding for entry in current], state.active.dimension)
        groups = [[current[n] for n in places] for places in self._groups(embeddings, state.active)] if current else []
        # Photos from before an upgrade cannot be compared with the rest, so each stands alone.
        groups += [[entry] for entry in entries if entry.extractor != state.active.extractor]
        photos = self.stored.read(lambda tx: _as_of_now(tx, [entry.record for entry in entries]))
        return Inbox(groups=[[photos[entry.record.id] for entry in group] for group in groups])

    def inbox_photo(self, photo_id: str) -> bytes:
        (found,) = self.stored.inbox.photos([photo_id])
        if found is None:
            raise not_in_inbox(photo_id)
        return found[1]

    def dismiss_from_inbox(self, ids: list[str]) -> None:
        self.stored.inbox.remove(ids)


def _as_of_now(tx: Transaction, records: list[InboxRecord]) -> dict[str, InboxPhoto]:
    """By id. A guessed class may have been renamed or deleted since."""
    guesses = {(record.guess, record.guess_id) for record in records}
    ids = {(label, id_): id_ or tx.class_with(label_key(label)) or "" for label, id_ in guesses}
    now = {
        guess: {"guess": held.label, "guess_id": ids[guess]} if held else {"guess_id": None}
        for guess, held in zip(ids, tx.classes(list(ids.values())), strict=True)
    }
    return {record.id: InboxPhoto(**vars(record) | now[record.guess, record.guess_id]) for record in records}
