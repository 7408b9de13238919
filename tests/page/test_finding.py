"""A find takes seconds, so the server answers once, and that answer is repeated."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.page.visitor import PHONE, RED, files, teach_two

FINDING = "**/v1/find?*"


def refusal(status: int, code: str, message: str) -> dict:
    return {"status": status, "json": {"error": {"code": code, "message": message}}}


def test_what_is_found_is_boxed_counted_corrected_into_a_scene_and_followed_live(visitor, client):
    first, second = client.demo().scenes.teach
    client.teach_scene(client.demo_picture(first.picture), [(each.label, each.box) for each in first.objects])
    table = client.demo_picture(second.picture)
    found, asked = client.find(table), []
    assert len(found.objects) > 1

    def repeat(route):
        asked.append(route.request.url)
        route.fulfill(json={"results": [found.model_dump(mode="json")]})

    visitor.page.route(FINDING, repeat)
    visitor.page.set_viewport_size(PHONE)
    visitor.open("find")
    visitor.hand_over("drop", {"table.jpg": table})
    marks, counts = visitor.page.locator(".mark"), Counter(each.label or "unknown" for each in found.objects)
    expect(marks).to_have_count(len(found.objects))
    visitor.need_not_scroll_to(visitor.verdict)
    assert set(visitor.page.locator(".counts li").all_text_contents()) == {f"{name}{n}" for name, n in counts.items()}
    shown = marks.first.bounding_box()
    assert (shown["x"], shown["y"]) == pytest.approx(visitor.spot(*found.objects[0].box[:2]), abs=1)

    visitor.press("Correct the boxes")
    visitor.page.locator(".objects button").first.click()
    visitor.press("Delete box")
    visitor.press("Teach this scene")
    expect(visitor.notices).to_contain_text("Taught table.jpg as a scene")
    (taught,) = [scene for scene in client.scenes() if scene.name == "table.jpg"]
    assert [(each.label, each.box) for each in taught.objects] == [(each.label, each.box) for each in found.objects[1:]]

    visitor.press("Correct the boxes")
    expect(visitor.page.locator(".objects li")).to_have_count(len(found.objects) - 1)
    visitor.press("Cancel")
    visitor.press("Live camera")
    visitor.sees("the last frame that was answered")
    expect(marks).to_have_count(len(found.objects))
    expect(visitor.button("Correct the boxes")).to_be_hidden()
    assert ["inbox=true" in url for url in asked] == [True] + [False] * (len(asked) - 1)


def test_waiting_for_a_network_is_said_holds_nothing_up_and_ends_in_the_answer_or_the_cause(visitor, client):
    visitor.expected_statuses = {409, 503}
    teach_two(client)
    reply = refusal(503, "fetching", "The server is fetching a network. Try again after Retry-After seconds.")
    visitor.page.route(FINDING, lambda route: route.fulfill(**reply))
    visitor.open("find")
    visitor.hand_over("drop", files(RED))
    expect(visitor.main.get_by_role("status")).to_have_text("The server is fetching a network.")
    visitor.press("Draw the boxes")
    visitor.press("Teach this scene")
    visitor.press("Undo")
    expect(visitor.notices).to_be_empty()

    reply = refusal(409, "conflict", "It keeps no photos. Turn keep_photos on.")
    expect(visitor.page.get_by_role("alert")).to_have_text("It keeps no photos. Turn “Keep photos” on.")
    # The Undo's refresh may still ask by itself, and must not get the answer before the press does.
    nothing = {"json": {"results": [{"objects": [], "counts": {}}]}}
    visitor.page.evaluate("addEventListener('click', () => (window.pressed = true), { capture: true })")
    visitor.page.route(
        FINDING, lambda route: route.fulfill(**nothing if visitor.page.evaluate("window.pressed") else reply)
    )
    visitor.press("Try again")
    expect(visitor.verdict).to_have_text("nothing found")
