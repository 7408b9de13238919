"""The Python SDK. Each operation is written once, and the two clients drive it."""

from newkind.client import administration, backups, curation, recognition, upgrading
from newkind.client.drivers import AsyncDriver, SyncDriver, awaitable, blocking

__all__ = ["AsyncClient", "Client"]


class Client(SyncDriver):
    """One collection on a newkind server. Threads may share a client.

    client = Client("http://127.0.0.1:8080")
    client.teach("oat milk", ["1.jpg", "2.jpg", "3.jpg", "4.jpg", "5.jpg"])
    client.classify("shelf.jpg").label
    """

    teach = blocking(recognition.teach)
    teach_none_of_these = blocking(recognition.teach_none_of_these)
    classify = blocking(recognition.classify)
    classify_many = blocking(recognition.classify_many)

    classes = blocking(curation.classes)
    find_class = blocking(curation.find_class)
    get_class = blocking(curation.get_class)
    update_class = blocking(curation.update_class)
    merge_class = blocking(curation.merge_class)
    delete_class = blocking(curation.delete_class)
    examples = blocking(curation.examples)
    example_photo = blocking(curation.example_photo)
    move_example = blocking(curation.move_example)
    delete_example = blocking(curation.delete_example)
    report = blocking(curation.report)
    inbox = blocking(curation.inbox)
    inbox_photo = blocking(curation.inbox_photo)
    teach_from_inbox = blocking(curation.teach_from_inbox)
    dismiss_from_inbox = blocking(curation.dismiss_from_inbox)

    ready = blocking(administration.ready)
    demo = blocking(administration.demo)
    demo_picture = blocking(administration.demo_picture)
    collections = blocking(administration.collections)
    get_collection = blocking(administration.get_collection)
    create_collection = blocking(administration.create_collection)
    configure = blocking(administration.configure)
    delete_collection = blocking(administration.delete_collection)
    keys = blocking(administration.keys)
    create_key = blocking(administration.create_key)
    revoke_key = blocking(administration.revoke_key)

    export = blocking(backups.export)
    export_folders = blocking(backups.export_folders)
    import_ = blocking(backups.import_)

    extractors = blocking(upgrading.extractors)
    add_extractor = blocking(upgrading.add_extractor)
    start_upgrade = blocking(upgrading.start_upgrade)
    upgrade_status = blocking(upgrading.upgrade_status)
    wait_for_upgrade = blocking(upgrading.wait_for_upgrade)
    preview_upgrade = blocking(upgrading.preview_upgrade)
    switch_extractor = blocking(upgrading.switch_extractor)
    roll_back = blocking(upgrading.roll_back)
    cancel_upgrade = blocking(upgrading.cancel_upgrade)


class AsyncClient(AsyncDriver):
    """Client's methods, for asyncio."""

    teach = awaitable(recognition.teach)
    teach_none_of_these = awaitable(recognition.teach_none_of_these)
    classify = awaitable(recognition.classify)
    classify_many = awaitable(recognition.classify_many)

    classes = awaitable(curation.classes)
    find_class = awaitable(curation.find_class)
    get_class = awaitable(curation.get_class)
    update_class = awaitable(curation.update_class)
    merge_class = awaitable(curation.merge_class)
    delete_class = awaitable(curation.delete_class)
    examples = awaitable(curation.examples)
    example_photo = awaitable(curation.example_photo)
    move_example = awaitable(curation.move_example)
    delete_example = awaitable(curation.delete_example)
    report = awaitable(curation.report)
    inbox = awaitable(curation.inbox)
    inbox_photo = awaitable(curation.inbox_photo)
    teach_from_inbox = awaitable(curation.teach_from_inbox)
    dismiss_from_inbox = awaitable(curation.dismiss_from_inbox)

    ready = awaitable(administration.ready)
    demo = awaitable(administration.demo)
    demo_picture = awaitable(administration.demo_picture)
    collections = awaitable(administration.collections)
    get_collection = awaitable(administration.get_collection)
    create_collection = awaitable(administration.create_collection)
    configure = awaitable(administration.configure)
    delete_collection = awaitable(administration.delete_collection)
    keys = awaitable(administration.keys)
    create_key = awaitable(administration.create_key)
    revoke_key = awaitable(administration.revoke_key)

    export = awaitable(backups.export)
    export_folders = awaitable(backups.export_folders)
    import_ = awaitable(backups.import_)

    extractors = awaitable(upgrading.extractors)
    add_extractor = awaitable(upgrading.add_extractor)
    start_upgrade = awaitable(upgrading.start_upgrade)
    upgrade_status = awaitable(upgrading.upgrade_status)
    wait_for_upgrade = awaitable(upgrading.wait_for_upgrade)
    preview_upgrade = awaitable(upgrading.preview_upgrade)
    switch_extractor = awaitable(upgrading.switch_extractor)
    roll_back = awaitable(upgrading.roll_back)
    cancel_upgrade = awaitable(upgrading.cancel_upgrade)
