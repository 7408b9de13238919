"""Someone at the page, who finds things by the names that they show."""

import base64

from playwright.sync_api import Locator, Page, expect

from tests.tiny import photo, photos

RED, GREEN, ON_CAMERA, STRANGER = 1, 2, 3, 7
"""Kinds of `tests.tiny.picture`."""

_HAND_OVER = """([type, files]) => {
    const transfer = new DataTransfer();
    const bytes = (data) => Uint8Array.from(atob(data), (letter) => letter.charCodeAt());
    for (const [name, data] of files) transfer.items.add(new File([bytes(data)], name));
    const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
    document.body.dispatchEvent(type === "drop" ? new DragEvent(type, options) : new ClipboardEvent(type, options));
}"""


def files(kind: int, count: int = 1, start: int = 0) -> dict[str, bytes]:
    return {f"{kind}-{shot}.png": photo(kind, shot) for shot in range(start, start + count)}


def teach_two(client):
    return client.teach("red", photos(RED)), client.teach("green", photos(GREEN))


def holdings(client) -> dict[str, int]:
    return {each.label: each.examples for each in client.classes()}


class Visitor:
    def __init__(self, page: Page, url: str, collection: str):
        self.page, self.url, self.collection = page, url, collection
        self.expected_statuses: set[int] = set()
        self._errors: list[str] = []
        page.on("console", lambda message: message.type == "error" and self._errors.append(message.text))
        page.on("pageerror", lambda error: self._errors.append(error.stack))
        self.dialog, self.notices = page.get_by_role("dialog").last, page.locator("#notices")
        self.main, self.verdict = page.get_by_role("main"), page.locator(".verdict")

    def complaints(self) -> list[str]:
        expected = [f"status of {status}" for status in self.expected_statuses]
        return [error for error in self._errors if not any(words in error for words in expected)]

    def open(self, view: str = "", query: str = "") -> None:
        self.page.goto(f"{self.url}/#/{view}?collection={self.collection}{query}")

    def button(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name: str, within: Locator | None = None) -> None:
        self.button(name, within).click()

    def follow(self, name: str) -> None:
        self.page.get_by_role("link", name=name).first.click()

    def agree(self, verb: str) -> None:
        self.press(verb, self.dialog)

    def choose(self, button: str, chosen) -> None:
        """`chosen` is a folder, or the files' bytes by name."""
        if isinstance(chosen, dict):
            chosen = [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in chosen.items()]
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(chosen)

    def hand_over(self, how: str, given: dict[str, bytes]) -> None:
        """`how` is "drop" or "paste"."""
        expect(self.main).to_contain_text("Drop or paste")
        self.page.evaluate(_HAND_OVER, [how, [[name, base64.b64encode(data).decode()] for name, data in given.items()]])

    def sees(self, text: str) -> None:
        expect(self.main).to_contain_text(text)
