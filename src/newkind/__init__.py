"""A self-hosted image classifier that keeps learning."""

from newkind.client import AsyncClient, Client
from newkind.client.evaluation import Evaluation
from newkind.client.results import ResultList
from newkind.datasets import LabelledSet
from newkind.datasets import read as read_dataset
from newkind.errors import (
    BadArchive,
    BadBundle,
    BadImage,
    CannotStart,
    Conflict,
    ExtractorMissing,
    Forbidden,
    InvalidInput,
    NewerFormat,
    NewkindError,
    NotFound,
    NothingTaught,
    Overloaded,
    TooLarge,
    TooSlow,
    Unauthorized,
    Unavailable,
)
from newkind.schemas import Candidate, Class, Collection, CollectionSettings, Example, Result, SimilarExample, Taught

__all__ = [
    "AsyncClient",
    "BadArchive",
    "BadBundle",
    "BadImage",
    "Candidate",
    "CannotStart",
    "Class",
    "Client",
    "Collection",
    "CollectionSettings",
    "Conflict",
    "Evaluation",
    "Example",
    "ExtractorMissing",
    "Forbidden",
    "InvalidInput",
    "LabelledSet",
    "NewerFormat",
    "NewkindError",
    "NotFound",
    "NothingTaught",
    "Overloaded",
    "Result",
    "ResultList",
    "SimilarExample",
    "Taught",
    "TooLarge",
    "TooSlow",
    "Unauthorized",
    "Unavailable",
    "read_dataset",
]
