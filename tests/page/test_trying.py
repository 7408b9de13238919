import json
import re

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.page.visitor import GREEN, ON_CAMERA, RED, STRANGER, files, holdings, teach_two
from tests.tiny import encoded, photo, photos, picture

TWO_CAMERAS = """
const films = %s;
navigator.mediaDevices.enumerateDevices = async () =>
    Object.keys(films).map((deviceId) => ({ kind: "videoinput", deviceId }));
navigator.mediaDevices.getUserMedia = async ({ video }) => {
    const deviceId = video.deviceId?.exact ?? "back";
    const picture = await createImageBitmap(new Blob([Uint8Array.from(films[deviceId])]));
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
    setInterval(() => canvas.getContext("2d").drawImage(picture, 0, 0), 100);
    const stream = canvas.captureStream();
    stream.getTracks()[0].getSettings = () => ({ deviceId });
    return stream;
};
"""


@pytest.fixture(autouse=True)
def taught(client):
    return teach_two(client)


def test_a_photo_gets_its_label_bars_nearest_examples_and_heat_map(visitor, client, taught):
    client.update_class(taught[0].id, metadata={"code": 9007199254740993})
    visitor.open("try")
    visitor.hand_over("drop", files(RED))
    expect(visitor.verdict).to_have_text("red")
    visitor.sees("9007199254740993")
    expect(visitor.page.locator(".candidates a")).to_have_text(["red", "green"])
    expect(visitor.page.locator(".nearest img")).to_have_count(5)
    expect(visitor.page.locator(".nearest a").first).to_have_text("red1.00")
    visitor.press("Heat map")
    expect(visitor.page.locator("canvas")).to_be_visible()
    expect(visitor.page.locator("canvas")).to_have_attribute("width", "4")


def test_each_correction_replaces_the_last_even_after_a_reload_and_undo_goes_back_one(visitor, client):
    visitor.open("try")
    visitor.hand_over("paste", files(STRANGER))
    expect(visitor.verdict).to_have_text("unknown")
    visitor.sees("not close enough to any class")
    visitor.press("It is this: green")
    expect(visitor.notices).to_contain_text("Taught this photo as “green”")
    assert holdings(client) == {"green": 6, "red": 5}

    visitor.page.reload()
    visitor.hand_over("paste", files(STRANGER))
    visitor.press("Other or new class")
    visitor.page.keyboard.type("blue\n")
    expect(visitor.verdict).to_have_text("blue")
    assert holdings(client) == {"blue": 1, "green": 5, "red": 5}

    client.update_class(client.find_class("blue").id, metadata={"price": 2.0})
    visitor.press("None of these")
    visitor.sees("the photos that were taught as “none of these”")
    assert (holdings(client), client.get_collection().none_of_these) == ({"green": 5, "red": 5}, 1)

    visitor.press("Undo")
    expect(visitor.verdict).to_have_text("blue")
    expect(visitor.main).to_be_focused()
    assert (repr(client.find_class("blue").metadata), client.get_collection().none_of_these) == ("{'price': 2.0}", 0)

    visitor.press("It is this: red")
    expect(visitor.button("Undo")).to_be_enabled()
    visitor.hand_over("drop", files(GREEN, start=20), "Nearest examples")
    expect(visitor.notices).to_be_empty()
    visitor.press("It is this: green")
    visitor.press("Undo")
    expect(visitor.notices).to_be_empty()
    assert holdings(client) == {"green": 5, "red": 6}


def test_an_unknown_answer_names_the_answer_rate_at_which_it_gets_its_label(visitor, client):
    client.configure(answer_rate=0.5)
    shots = [photo(kind, shot) for kind in range(3, 23) for shot in range(3)]
    near, label = next(
        (shot, result.candidates[0].label)
        for shot, result in zip(shots, client.classify_many(shots), strict=True)
        if 0.55 < result.min_answer_rate < 0.98
    )
    visitor.open("try")
    visitor.hand_over("drop", {"near.png": near})
    named = visitor.page.get_by_text(f"it would be “{label}”").text_content()
    client.configure(answer_rate=int(re.search(r"(\d+)%", named)[1]) / 100)
    visitor.comes_back()
    expect(visitor.verdict).to_have_text(label)


def test_enter_takes_the_class_whose_words_were_begun_and_otherwise_makes_one(visitor, client):
    for kind, label in enumerate(["Pineapple", "Crème fraîche", "Apple Juice"], 10):
        client.teach(label, [photo(kind)])
    visitor.open("try")
    visitor.hand_over("drop", files(STRANGER))
    for typed, label in [
        ("pine", "Pineapple"),
        ("creme", "Crème fraîche"),
        ("juice apple", "Apple Juice"),
        ("ice", "ice"),
    ]:
        visitor.press("Other or new class")
        visitor.page.keyboard.type(f"{typed}\n")
        expect(visitor.verdict).to_have_text(label)


def test_a_box_asks_about_one_part_and_is_taught_with_the_photo(visitor, client, taught):
    shelf = picture(RED).resize((128, 64))
    shelf.paste(picture(RED))
    shelf.paste(picture(GREEN), (64, 0))
    visitor.open("try")
    visitor.hand_over("drop", {"shelf.png": encoded(shelf)})
    frame, mouse = visitor.page.locator(".frame").bounding_box(), visitor.page.mouse
    mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + 1)
    mouse.down()
    mouse.move(frame["x"] + frame["width"] + 9, frame["y"] + frame["height"] + 9)
    mouse.up()
    expect(visitor.verdict).to_have_text("green")
    visitor.press("It is this: green")
    expect(visitor.notices).to_contain_text("Taught")
    (box,) = [example.box for example in client.examples(taught[1].id) if example.box]
    assert box == pytest.approx((0.5, 0, 1, 1), abs=0.01)

    visitor.press("Remove box")
    visitor.page.keyboard.press("Enter")
    with visitor.page.expect_request(lambda request: "box=0.18%2C0.2%2C0.78%2C0.82" in request.url):
        visitor.page.keyboard.press("ArrowLeft")
        visitor.page.keyboard.press("Shift+ArrowDown")


def test_the_live_camera_answers_one_frame_at_a_time_and_keeps_out_of_the_inbox(visitor, client):
    client.configure(inbox=True)
    visitor.open("try")
    visitor.press("Live camera")
    expect(visitor.verdict).to_have_text("unknown")
    assert client.inbox() == []
    client.teach("filmed", photos(ON_CAMERA, 12))
    expect(visitor.verdict).to_have_text("filmed")
    visitor.press("Hold this frame")
    expect(visitor.button("It is this: filmed")).to_be_visible()
    expect(visitor.page.locator("video")).to_have_count(0)

    timings = visitor.page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.toJSON())")
    frames = [entry for entry in timings if "explain=false" in entry["name"]]
    assert len(frames) > 1
    assert all(frames[n - 1]["responseEnd"] <= frames[n]["startTime"] for n in range(1, len(frames)))


def test_cameras_are_switched_and_one_that_stops_is_no_longer_answered(visitor):
    films = {"back": photo(RED), "front": photo(GREEN)}
    visitor.page.add_init_script(TWO_CAMERAS % json.dumps({name: list(data) for name, data in films.items()}))
    visitor.open("try")
    visitor.press("Live camera")
    expect(visitor.page.locator(".candidates a").first).to_have_text("red")
    visitor.press("Switch camera")
    expect(visitor.page.locator(".candidates a").first).to_have_text("green")
    visitor.page.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")
    expect(visitor.notices).to_contain_text("The camera has stopped")
    visitor.sees("No photo yet")


@pytest.mark.parametrize(("name", "kind"), [("turned.webp", "WEBP"), ("scan.tiff", "TIFF")])
def test_a_photo_is_shown_as_the_server_sees_it_and_a_broken_file_is_named(visitor, name, kind):
    visitor.expected_statuses = {400}
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    visitor.open("try")
    visitor.choose(
        "Choose a photo", {name: encoded(picture(RED).resize((128, 64)), kind, exif=exif), "cut.png": photo(RED)[:40]}
    )
    assert (
        visitor.page.get_by_role("img", name=name).evaluate("image => image.naturalWidth / image.naturalHeight") == 0.5
    )
    expect(visitor.button("Choose a photo")).to_be_focused()
    expect(visitor.button(name).locator("img")).to_be_visible()
    visitor.press("cut.png")
    expect(visitor.page.get_by_role("alert")).to_contain_text("cut.png")
