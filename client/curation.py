"""Looking at classes, examples and the inbox, and correcting them."""

from collections.abc import Sequence
from typing import Any

from newkind import schemas
from newkind.client.exchange import Session, Steps, segment
from newkind.errors import NotFound
from newkind.labels import clean_label
from newkind.schemas import Class, Example, ListedClass


def classes(session: Session, *, search: str | None = None) -> Steps[list[ListedClass]]:
    """All classes, or those whose label holds `search`, sorted by label."""
    return (yield from session.pages(schemas.Classes, "classes", "/v1/classes", search=search))


def find_class(session: Session, label: str) -> Steps[ListedClass]:
    """The class with that label, in any letter case."""
    page = yield from session.fetch(schemas.Classes, "GET", "/v1/classes", params={"label": clean_label(label)})
    if not page.classes:
        raise NotFound(f"There is no class {label!r} in the collection {session.collection!r}.")
    return page.classes[0]


def get_class(session: Session, class_id: str) -> Steps[Class]:
    return (yield from session.fetch(Class, "GET", f"/v1/classes/{segment(class_id)}"))


def update_class(
    session: Session, class_id: str, *, label: str | None = None, metadata: dict[str, Any] | None = None
) -> Steps[Class]:
    """Renames the class or replaces its metadata. A label that another class has raises Conflict."""
    body = {"label": label and clean_label(label), "metadata": metadata}
    return (yield from session.fetch(Class, "PATCH", f"/v1/classes/{segment(class_id)}", json=body))


def merge_class(session: Session, class_id: str, *, into: str) -> Steps[Class]:
    """Moves the class's examples to the class with the id `into`, and deletes it."""
    path = f"/v1/classes/{segment(class_id)}/merge"
    return (yield from session.fetch(Class, "POST", path, json={"into": into}, repeatable=False))


def delete_class(session: Session, class_id: str) -> Steps[None]:
    yield from session.send("DELETE", f"/v1/classes/{segment(class_id)}", repeatable=False)


def examples(session: Session, class_id: str | None = None) -> Steps[list[Example]]:
    """All examples, or one class's. The id "none" stands for "none of these"."""
    return (yield from session.pages(schemas.Examples, "examples", "/v1/examples", class_id=class_id))


def example_photo(session: Session, example_id: str) -> Steps[bytes]:
    """The stored copy, a JPEG."""
    return (yield from session.send("GET", f"/v1/examples/{segment(example_id)}/photo")).content


def move_example(session: Session, example_id: str, class_id: str) -> Steps[Example]:
    path = f"/v1/examples/{segment(example_id)}"
    return (yield from session.fetch(Example, "PATCH", path, json={"class_id": class_id}, repeatable=False))


def delete_example(session: Session, example_id: str) -> Steps[None]:
    """Restores the scores from before the example was taught."""
    yield from session.send("DELETE", f"/v1/examples/{segment(example_id)}", repeatable=False)


def report(session: Session) -> Steps[schemas.Report]:
    """Accuracy by class, and the classes and examples that need attention."""
    return (yield from session.fetch(schemas.Report, "GET", "/v1/report"))


def inbox(session: Session) -> Steps[list[list[schemas.InboxPhoto]]]:
    """Unknown and doubtful photos in groups that look alike. Turn it on with `configure(inbox=True)`."""
    return (yield from session.fetch(schemas.Inbox, "GET", "/v1/inbox")).groups


def inbox_photo(session: Session, photo_id: str) -> Steps[bytes]:
    return (yield from session.send("GET", f"/v1/inbox/{segment(photo_id)}/photo")).content


def teach_from_inbox(session: Session, label: str | None, ids: Sequence[str]) -> Steps[schemas.Taught]:
    """Teaches up to 256 of the inbox's photos. A label of None means "none of these"."""
    body = {"label": label and clean_label(label), "ids": list(ids)}
    return (yield from session.fetch(schemas.Taught, "POST", "/v1/inbox/teach", json=body, repeatable=False))


def dismiss_from_inbox(session: Session, ids: Sequence[str]) -> Steps[None]:
    yield from session.send("POST", "/v1/inbox/dismiss", json={"ids": list(ids)})
