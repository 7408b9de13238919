"""The server changes behind the page's back, or answers slowly."""

import pytest
from playwright.sync_api import expect

from tests.page.visitor import GREEN, ON_CAMERA, RED, STRANGER, files, holdings, teach_two
from tests.tiny import photo, photos

TEACHING = "**/v1/classes?collection=*"


def test_saving_settings_keeps_what_another_changed_and_never_deletes_unasked(visitor, client):
    visitor.expected_statuses = {412}
    teach_two(client)
    client.configure(keep_photos=False)
    visitor.open("settings")
    visitor.page.get_by_label("Answer rate").fill("57")
    client.configure(keep_photos=True, inbox=True)
    visitor.press("Save")
    expect(visitor.page.get_by_label("Keep an inbox")).to_be_checked()
    settings = client.get_collection().settings
    assert (settings.answer_rate, settings.keep_photos, settings.inbox) == (0.57, True, True)

    visitor.page.get_by_label("Days to keep").fill("1")
    visitor.press("Save")
    expect(visitor.dialog).to_contain_text("older than 1 day leave the inbox")
    client.configure(inbox_days=30)
    visitor.agree("Delete them")
    expect(visitor.notices).to_contain_text("Someone else has changed this")
    assert client.get_collection().settings.inbox_days == 30


def test_saving_metadata_keeps_a_field_added_meanwhile_and_each_number_as_it_was(visitor, client):
    red = client.teach("red", photos(RED), metadata={"price": 2.0, "sku": "a", "old": 1})
    visitor.open("class", f"&id={red.id}")
    visitor.press("Metadata")
    expect(visitor.dialog.get_by_role("textbox")).to_have_value('{\n  "price": 2.0,\n  "sku": "a",\n  "old": 1\n}')
    client.update_class(red.id, metadata={"price": 3.0, "sku": "a", "old": 1, "added": 1.0})
    visitor.dialog.get_by_role("textbox").fill('{"price": 2.0, "sku": "b", "litres": 1.0}')
    visitor.agree("Save")
    visitor.sees("litres")
    assert repr(client.get_class(red.id).metadata) == "{'price': 3.0, 'sku': 'b', 'added': 1.0, 'litres': 1.0}"


def test_a_view_follows_another_tab_and_another_program(visitor, client):
    visitor.expected_statuses = {404}
    red, _ = teach_two(client)
    visitor.open("class", f"&id={red.id}")
    visitor.page.get_by_role("checkbox").first.check()
    other = visitor.in_another_tab()
    other.open("class", f"&id={red.id}")
    other.press("Rename")
    other.page.keyboard.type("ruby\n")
    expect(visitor.page.get_by_role("heading", level=1)).to_have_text("ruby")
    visitor.sees("1 selected")
    client.delete_class(red.id)
    visitor.comes_back()
    visitor.sees("This class is gone")


def test_a_stale_row_of_the_report_cannot_delete_the_last_copy_of_a_photo(visitor, client):
    red, _ = teach_two(client)
    client.teach("green", [photo(RED)])
    visitor.open("report")
    expect(visitor.button("Keep in “red”")).to_be_visible()
    client.delete_example(red.example_ids[0])
    visitor.press("Keep in “red”")
    expect(visitor.button("Keep in “red”")).to_have_count(0)
    assert holdings(client) == {"green": 5, "red": 5}


def test_review_follows_a_renamed_class_skips_a_dismissed_photo_and_takes_one_answer(visitor, client):
    visitor.expected_statuses = {404}
    teach_two(client)
    client.configure(inbox=True)
    client.classify_many(photos(STRANGER, 4))
    ((first, *_),) = client.inbox()
    visitor.open("review")
    guess = visitor.button(f"It is “{first.guess}”")
    expect(guess).to_be_visible()
    client.update_class(first.guess_id, label="renamed")
    client.dismiss_from_inbox([first.id])
    with visitor.slow("POST", "**/v1/inbox/teach*") as held:
        guess.click()
        visitor.waits_for(held)
        visitor.button("None of these").click(force=True)
    expect(visitor.notices).to_contain_text("Taught 3 photos as “renamed”. 1 photo had left the inbox")
    assert (len(held), holdings(client)["renamed"], len(holdings(client))) == (1, 8, 2)

    client.classify_many(photos(ON_CAMERA, 1), answer_rate=0.5)
    visitor.press("Refresh")
    expect(visitor.page.get_by_role("button", name="It is")).to_have_count(1)
    client.delete_class(client.inbox()[0][0].guess_id)
    visitor.page.get_by_role("button", name="It is").click()
    expect(visitor.notices).to_contain_text("That class does not exist.")
    expect(visitor.page.get_by_role("button", name="It is")).to_have_count(0)
    assert len(holdings(client)) == 1


def test_a_delete_under_way_cannot_be_cancelled_and_ends_the_teaching_for_good(visitor, client, collection):
    visitor.expected_statuses = {404}
    visitor.open("teach", "&label=red")
    visitor.hand_over("drop", files(RED, 5))
    with visitor.slow("POST", TEACHING, after=1) as lessons:
        visitor.press("Teach 5 photos")
        visitor.waits_for(lessons, 2)
        visitor.follow("Settings")
        visitor.press("Delete the collection")
        expect(visitor.dialog).to_contain_text("still wait to be taught")
        with visitor.slow("DELETE", f"**/v1/collections/{collection}") as deletes:
            visitor.agree("Delete")
            visitor.waits_for(deletes)
            visitor.button("Cancel").click(force=True)
            for _ in range(2):
                visitor.page.keyboard.press("Escape")
            expect(visitor.dialog).to_be_visible()
        expect(visitor.notices).to_contain_text("Deleted the collection")
    assert [route.request.response().status for route in lessons] == [404, 404]
    visitor.open("teach")
    visitor.sees("Ready when you are")
    assert collection not in [each.name for each in client.collections()]


@pytest.mark.parametrize("deleted", ["class", "collection"])
def test_teaching_that_halts_is_announced_in_any_view_and_brings_nothing_back(visitor, client, collection, deleted):
    visitor.expected_statuses = {404}
    client.teach("green", photos(GREEN))
    visitor.open("teach", "&label=red")
    visitor.hand_over("drop", files(RED, 6))
    with visitor.slow("POST", TEACHING, after=2) as held:
        visitor.press("Teach 6 photos")
        visitor.waits_for(held, 2)
        visitor.follow("Classes")
        visitor.sees("2 classes")
        client.delete_class(client.find_class("red").id) if deleted == "class" else client.delete_collection(collection)
    expect(visitor.notices).to_contain_text(f"Stopped with 4 photos waiting: 0 taught.The {deleted} has been deleted")
    assert visitor.would_be_asked_before_leaving()
    assert "red" not in holdings(client)

    if deleted == "collection":
        client.create_collection(collection)
    visitor.follow("Show")
    visitor.press("Continue")
    visitor.sees("Taught 4 photos")
    assert holdings(client)["red"] == 4 and not visitor.would_be_asked_before_leaving()
