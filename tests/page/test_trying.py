import pytest
from playwright.sync_api import expect

from tests.page.visitor import GREEN, ON_CAMERA, RED, STRANGER, files, holdings, teach_two
from tests.tiny import encoded, photo, photos, picture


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


def test_one_click_corrects_an_answer_and_a_second_thought_replaces_the_first(visitor, client):
    visitor.open("try")
    visitor.hand_over("paste", files(STRANGER))
    expect(visitor.verdict).to_have_text("unknown")

    visitor.press("It is this: green")
    expect(visitor.notices).to_contain_text("Taught this photo as “green”")
    assert holdings(client) == {"green": 6, "red": 5}

    visitor.press("Other or new class")
    visitor.page.keyboard.type("blue\n")
    expect(visitor.verdict).to_have_text("blue")
    assert holdings(client) == {"blue": 1, "green": 5, "red": 5}

    visitor.press("None of these")
    expect(visitor.verdict).to_have_text("unknown")
    assert (holdings(client), client.get_collection().none_of_these) == ({"green": 5, "red": 5}, 1)

    visitor.press("Undo")
    expect(visitor.notices).to_be_empty()
    assert client.get_collection().none_of_these == 0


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


def test_a_format_that_the_browser_cannot_show_is_answered_and_a_broken_file_is_named(visitor):
    visitor.expected_statuses = {400}
    visitor.open("try")
    visitor.choose("Choose a photo", {"scan.tiff": encoded(picture(RED), "TIFF"), "cut.png": photo(RED)[:40]})
    expect(visitor.verdict).to_have_text("red")
    visitor.sees("This browser cannot show it")
    visitor.press("cut.png")
    expect(visitor.page.get_by_role("alert")).to_contain_text("cut.png")
