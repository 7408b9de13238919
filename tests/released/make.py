"""Freezes a format: run it from a checkout of the release, with that checkout's Python and the folder to fill.

.venv/bin/python path/to/make.py path/to/format-N
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, ".")

from newkind.model.bundle import BASE_CLASSES, TRAINED_ON, Bundle
from tests.servers import Server, eventually
from tests.tiny import photo, photos, tiny_bundle


def main(out: Path, scratch: Path) -> None:
    (out / "queries").mkdir(parents=True)
    tiny, other = tiny_bundle(scratch / "tiny", 5), tiny_bundle(scratch / "other", 6)
    with Server(scratch, "--model", tiny.folder, "--engine", "local") as server:
        shop, stock = server.client("shop"), server.client("stock")
        shop.teach("可乐 1/2 L", photos(1), metadata={"sku": "007"}, boxes=[(0, 0, 0.9, 1), *[None] * 4])
        shop.teach("=1+1", photos(2))
        shop.export(tiny.folder / BASE_CLASSES)
        (tiny.folder / TRAINED_ON).write_text("".join(f"{each.id[:24]}\n" for each in shop.examples()[::2]))
        shutil.copytree(Bundle.seal(tiny.folder, tiny.manifest).folder, out / "bundle")
        shop.teach_none_of_these(photos(3, 2))
        shop.configure(answer_rate=0.9, inbox=True, inbox_days=365)
        shop.export(out / "shop.zip")
        shop.start_upgrade(shop.add_extractor(other.folder).id)
        shop.wait_for_upgrade()

        from newkind.model import stock as published

        identity = stock.add_extractor(published.prepare("dinov2-small").folder).id
        stock.create_collection("stock", extractor=identity)
        demo = stock.demo().classes[:2]
        for entry in demo:
            stock.teach(entry.label, [stock.demo_picture(path) for path in entry.teach[:2]])
        server.redis().bgrewriteaof()  # What follows stays in the log behind the snapshot.
        eventually(lambda: not server.redis().info("persistence")["aof_rewrite_in_progress"])
        key = shop.create_key("classify", collections=["shop"]).key

        expected = {"key": key}
        queries = {"shop": [photo(kind, 9) for kind in (1, 2, 4)], "stock": [stock.demo_picture(demo[0].test[0])]}
        for name, client in (("shop", shop), ("stock", stock)):
            similarities = {}
            for n, data in enumerate(queries[name]):
                (out / "queries" / (file := f"{name}-{n}.{'png' if name == 'shop' else 'jpg'}")).write_bytes(data)
                similarities[file] = {each.label: each.similarity for each in client.classify(data).candidates}
            expected[name] = {
                "collection": client.get_collection().model_dump(mode="json"),
                "classes": [each.model_dump(mode="json") for each in client.classes()],
                "examples": [each.model_dump(mode="json") for each in client.examples()],
                "similarities": similarities,
            }
    shutil.rmtree(server.data / "bundles" / identity)
    shutil.copytree(server.data, out / "data", ignore=shutil.ignore_patterns("*lock", "*.log"))
    (out / "expected.json").write_text(json.dumps(expected, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
