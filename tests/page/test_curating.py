import numpy as np
from playwright.sync_api import expect

from newkind.store import archive, vectors
from tests.page.visitor import ON_CAMERA, RED, STRANGER, holdings, teach_two
from tests.tiny import DIMENSION, encoded, photo, photos, picture


def test_a_class_is_renamed_described_merged_and_deleted(visitor, client):
    visitor.expected_statuses = {409}
    red, green = teach_two(client)
    visitor.open("class", f"&id={red.id}")
    visitor.press("Rename")
    visitor.page.keyboard.type("green\n")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("is taken")
    visitor.page.get_by_label("Label").fill("ruby")
    visitor.agree("Rename")
    expect(visitor.page.get_by_role("heading", level=1)).to_have_text("ruby")

    visitor.press("Metadata")
    visitor.dialog.get_by_role("textbox").fill("[1]")
    visitor.agree("Save")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("an object")
    visitor.dialog.get_by_role("textbox").fill('{"code": 9007199254740993, "__proto__": 1}')
    visitor.agree("Save")
    visitor.sees("__proto__")
    assert client.get_class(red.id).metadata == {"code": 9007199254740993, "__proto__": 1}

    client.update_class(green.id, metadata={"code": 7})
    visitor.press("Merge")
    visitor.page.keyboard.type("gre\n")
    expect(visitor.dialog).to_contain_text("this is lost: code: 9007199254740993")
    visitor.agree("Merge")
    visitor.sees("10 examples")

    visitor.press("Delete")
    expect(visitor.dialog).to_contain_text("10 examples, stored photos and metadata")
    expect(visitor.button("Cancel")).to_be_focused()
    visitor.page.keyboard.press("Enter")
    assert holdings(client) == {"green": 10}
    visitor.press("Delete")
    visitor.agree("Delete")
    visitor.sees("No classes yet")
    assert holdings(client) == {}


def test_examples_are_moved_and_removed(visitor, client):
    red, _ = teach_two(client)
    visitor.open("class", f"&id={red.id}")
    visitor.page.get_by_role("checkbox").first.check()
    visitor.press("Move")
    visitor.agree("None of these")
    visitor.sees("4 examples")
    visitor.press("Select all")
    visitor.press("Remove")
    expect(visitor.dialog).to_contain_text("the class is deleted")
    visitor.agree("Remove")

    visitor.follow("None of these (1)")
    visitor.press("Select all")
    visitor.press("Move")
    visitor.dialog.get_by_role("button", name="green").click()
    visitor.sees("1 class, 6 examples")
    assert (holdings(client), client.get_collection().none_of_these) == ({"green": 6}, 0)


def test_select_all_takes_the_examples_that_are_not_shown_yet_and_moves_them_to_a_new_class(visitor, client):
    red = client.teach("red", photos(RED, 125))
    client.configure(keep_photos=False)
    visitor.open("class", f"&id={red.id}")
    visitor.press("Select all")
    visitor.sees("125 selected")
    expect(visitor.page.get_by_role("checkbox")).to_have_count(120)
    visitor.press("Move")
    visitor.page.keyboard.type("ruby\n")
    expect(visitor.dialog).to_contain_text("the class is deleted")
    visitor.agree("Move")
    expect(visitor.notices).to_contain_text("Moved 125 examples")
    assert holdings(client) == {"ruby": 125}


def test_a_group_in_the_inbox_becomes_a_class_by_typing_its_name(visitor, client):
    teach_two(client)
    visitor.open("review")
    visitor.press("Turn the inbox on")
    visitor.sees("Nothing to review")
    client.classify_many([*photos(STRANGER, 4), photo(ON_CAMERA)])
    visitor.press("Refresh")
    group = visitor.page.locator(".group").first
    expect(group.locator("img")).to_have_count(4)
    group.get_by_role("checkbox").first.uncheck()
    group.get_by_label("Label").fill("blue")
    visitor.page.keyboard.press("Enter")
    visitor.sees("2 photos waiting")
    visitor.press("None of these", group)
    visitor.sees("1 photo waiting")
    visitor.press("Dismiss")
    visitor.agree("Dismiss")
    visitor.sees("Nothing to review")
    assert (holdings(client), client.get_collection().none_of_these) == ({"blue": 3, "green": 5, "red": 5}, 1)


def test_the_reports_rows_and_figures_follow_each_remedy(visitor, client):
    for kind in range(1, 7):
        client.teach(f"kind {kind}", photos(kind, 8))
    for kind in (1, 3, 5):
        client.teach(f"kind {kind}", [photo(kind + 1, 50)])
    visitor.open("report")
    suspects = visitor.page.get_by_role("region", name="Suspect photos").get_by_role("listitem")
    expect(suspects.locator("img")).to_have_count(3)
    expect(visitor.page.get_by_role("region", name="Confused classes")).to_contain_text("Merge into “kind 2”")
    visitor.press("Move to “kind 2”")
    visitor.sees("2suspect photos")
    visitor.press("It is right", suspects.filter(has_text="Taught as kind 3"))
    visitor.sees("1suspect photo")
    visitor.press("Move elsewhere")
    visitor.page.keyboard.type("6\n")
    visitor.sees("0suspect photos")
    assert list(holdings(client).values()) == [8, 9, 9, 8, 8, 9]


def test_the_report_gives_its_advice(visitor, client):
    client.teach("red", photos(RED))
    visitor.open("report")
    expect(visitor.page.get_by_role("region", name="Advice")).to_contain_text(client.report().advice[0])


def test_giving_up_the_stored_photos_asks_first_and_leaves_a_gallery_without_thumbnails(visitor, client):
    teach_two(client)
    visitor.open("settings")
    visitor.page.get_by_label("Answer rate").fill("80")
    visitor.page.get_by_label("Keep photos").uncheck()
    visitor.press("Save")
    expect(visitor.dialog).to_contain_text("Delete the stored photos?")
    assert client.get_collection().settings.keep_photos
    visitor.agree("Delete them")
    expect(visitor.notices).to_contain_text("Saved")
    settings = client.get_collection().settings
    assert (settings.answer_rate, settings.keep_photos) == (0.8, False)
    visitor.follow("Classes")
    expect(visitor.page.locator(".gallery svg")).to_have_count(2)


def test_a_collection_is_exported_imported_into_a_new_one_and_deleted(visitor, client, collection, tmp_path):
    teach_two(client)
    visitor.open("settings")
    with visitor.page.expect_download() as download:
        visitor.press("Export")
    download.value.save_as(tmp_path / "export.zip")

    visitor.press("New collection")
    visitor.dialog.get_by_label("Name").fill(f"{collection}.copy")
    visitor.agree("Create")
    visitor.press("Import a collection")
    visitor.dialog.get_by_label("Archive").set_input_files(tmp_path / "export.zip")
    visitor.agree("Import")
    expect(visitor.page.locator(".gallery img")).to_have_count(2)

    visitor.follow("Settings")
    visitor.press("Import")
    visitor.dialog.get_by_label("Archive").set_input_files(tmp_path / "export.zip")
    visitor.agree("Import")
    expect(visitor.dialog).to_contain_text("Its 2 classes, 10 examples, stored photos, metadata and settings")
    visitor.agree("Replace")
    expect(visitor.page.locator(".gallery a")).to_have_count(2)

    visitor.page.get_by_role("combobox", name="Collection").select_option(collection)
    expect(visitor.page).to_have_title(f"Classes · {collection} · newkind")
    visitor.follow("Settings")
    visitor.press("Delete the collection")
    visitor.agree("Delete")
    expect(visitor.notices).to_contain_text("Deleted the collection")
    assert [each.name for each in client.collections() if collection in each.name] == [f"{collection}.copy"]


def test_the_gallery_of_10_000_classes_fetches_only_what_is_looked_at(visitor, client, collection, tiny, tmp_path):
    classes = [archive.ArchivedClass(label=f"product {n:05}") for n in range(10_000)]
    rows = np.random.default_rng(0).normal(size=(len(classes), DIMENSION)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    jpeg = encoded(picture(RED).resize((8, 8)), "JPEG")
    examples = (
        archive.ArchivedExample(f"{n:024x}{0:08x}", entry.id, "1.jpg", None, vectors.pack(rows[n]), jpeg)
        for n, entry in enumerate(classes)
    )
    archive.write(
        tmp_path / "many.zip", archive.Header(extractor=tiny.identity, dimension=DIMENSION), classes, examples
    )
    client.import_(tmp_path / "many.zip")
    requested = []
    visitor.page.on("request", lambda request: requested.append(request.url))

    visitor.open("classes")
    visitor.sees("10,000 classes")
    cards = visitor.page.locator(".gallery a")
    expect(cards.first.locator("img")).to_be_visible()
    expect(cards).to_have_count(60)
    cards.last.scroll_into_view_if_needed()
    visitor.page.keyboard.press("End")
    expect(cards.nth(119)).to_contain_text("product 00119")
    visitor.page.get_by_role("searchbox").fill("0999 PRO")
    expect(cards.locator("strong")).to_have_text(["product 00999", *(f"product 0999{n}" for n in range(10))])
    expect(cards.first.locator("img")).to_be_visible()
    assert sum("/photo" in url for url in requested) < 120
    client.delete_collection(collection)
