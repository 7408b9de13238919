"""One JSON object a line on standard error, from newkind and from the libraries that it uses."""

import logging

import structlog

log: structlog.stdlib.BoundLogger = structlog.get_logger()


def configure(*, quiet: bool) -> None:
    shared = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        [*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],  # type: ignore[list-item]
        logger_factory=lambda *_: logging.getLogger("newkind"),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    processors = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, structlog.processors.JSONRenderer()]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=processors, foreign_pre_chain=shared))  # type: ignore[arg-type]
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("newkind").setLevel(logging.WARNING if quiet else logging.INFO)
