"""The TorchServe handler. It takes envelopes from the API, and plain requests from curl."""

import hmac
import logging
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from newkind.errors import InvalidInput, NewkindError, Unauthorized
from newkind.handlers import envelope, payload_files
from newkind.handlers.envelope import Operation, Outcome, Photo
from newkind.handlers.mar import PACKED_BUNDLES
from newkind.handlers.worker import Worker, failed
from newkind.model.extractor.bundle_store import BundleStore
from newkind.schemas import describe
from newkind.settings import Settings
from newkind.store.database import Database

_DEFAULT_REDIS = "redis://127.0.0.1:6379"
_OPTIONS = ("collection", "top_k", "answer_rate", "explain", "label")


class Handler:
    """Reads its settings from the NEWKIND_… variables of the TorchServe that runs it."""

    def initialize(self, context: Any) -> None:
        self._handover = payload_files.Handover.from_environment()
        if self._handover:
            # A private TorchServe passes on a worker's standard error. Standard output it would read only to drop it.
            logging.basicConfig(format="%(message)s", level=logging.WARNING, force=True)
        settings = Settings.from_environment()
        gpu = context.system_properties.get("gpu_id")
        if gpu is not None and settings.device == "cuda":
            settings = settings.model_copy(update={"device": f"cuda:{gpu}"})
        packed = Path(context.system_properties["model_dir"], PACKED_BUNDLES)
        library = BundleStore([settings.bundle_dir, packed] if settings.bundle_dir else [packed])
        self._secret = os.fsencode(settings.worker_secret or "")
        self._worker = Worker(settings, Database(settings.redis_url or _DEFAULT_REDIS), library)

    def handle(self, batch: list[dict[str, Any]], context: Any) -> list[bytes]:
        headers = [
            {name.lower(): value for name, value in context.get_all_request_header(n).items() if isinstance(value, str)}
            for n in range(len(batch))
        ]
        parsed = [self._parse(*request) for request in zip(batch, headers, strict=True)]
        done = iter(self._worker.run([operation for each in parsed if isinstance(each, list) for operation in each]))
        replies = []
        for n, each in enumerate(parsed):
            outcomes = [next(done) for _ in each] if isinstance(each, list) else [each]
            context.set_response_content_type(n, "application/json")
            if envelope.ENVELOPE_HEADER.lower() in headers[n]:
                replies.append(envelope.OUTCOMES.dump_json(outcomes))
            else:
                (outcome,) = outcomes
                # Never the message: a status phrase that is not ASCII hangs the worker.
                context.set_response_status(outcome.status, "OK" if outcome.status == 200 else "Error", n)
                replies.append(outcome.body.encode())
        return replies

    def _parse(self, fields: dict[str, Any], headers: dict[str, str]) -> list[Operation[Any]] | Outcome:
        try:
            offered = headers.get(envelope.SECRET_HEADER.lower(), "").encode()
            if self._secret and not hmac.compare_digest(offered, self._secret):
                raise Unauthorized(f"The {envelope.SECRET_HEADER} header does not match NEWKIND_WORKER_SECRET.")
            if self._handover and (name := headers.get(payload_files.HEADER.lower())):
                return envelope.decode(self._handover.take(name))
            if envelope.ENVELOPE_HEADER.lower() in headers:
                return envelope.decode(fields["body"])
            return [_plain(fields, is_form="form" in headers.get("content-type", "").lower())]
        except NewkindError as error:
            return failed(error)
        except ValidationError as error:
            return failed(InvalidInput(describe(error)))
        except (ValueError, KeyError, TypeError):
            return failed(InvalidInput("The request is malformed. Send a photo as the body, or a multipart form."))


def _plain(fields: dict[str, Any], *, is_form: bool) -> Operation[Any]:
    """TorchServe drops the query, so options are form fields. Of fields that share a name it keeps only the last."""
    options: dict[str, Any] = {name: _bytes(fields.pop(name)).decode() for name in _OPTIONS if name in fields}
    count = _bytes(fields.pop("count", "")).decode()
    photos = [Photo(name=name, data=_bytes(value)) for name, value in fields.items()]
    if (is_form or count or len(photos) > 1) and count != str(len(photos)):
        raise InvalidInput(
            f"{len(photos)} photos arrived, but `count` is {count or 'missing'}. Give each photo a field name of its "
            "own and state how many there are: -F count=2 -F photo1=@a.jpg -F photo2=@b.jpg."
        )
    return (envelope.Teach if "label" in options else envelope.Classify)(photos=photos, **options)


def _bytes(value: Any) -> bytes:
    """TorchServe has already decoded whatever was sent as text or JSON."""
    return bytes(value) if isinstance(value, bytes | bytearray) else str(value).encode()
