"""Learning the balance that suits this kind of photo.

Texture tells fields from forests, and says little about birds. Weights for what the network already sees cannot learn
the training classes by heart, so what they gain holds for later classes too, also where trained blocks would harm them.
"""

import random
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from newkind.model.head.evidence import TINY
from newkind.model.head.parameters import DEFAULTS
from newkind.training.balance import Balance
from newkind.training.data.photos import TrainingPhoto, by_class
from newkind.training.data.split import FEWEST_CLASSES, NearDuplicates
from newkind.training.distributed import ProcessGroup

_PHOTOS, _CLASSES = 1400, 100
_FEWEST_SHOTS = 4
"""Different shots of a class: two to measure its scatter by, one to teach and one to ask about."""
_STEPS, _RATE = 100, 0.07
_DRAWS, _SHOTS = 8, 2
_FIRST_SHARPNESS = 12.0
_TRIAL_WEIGHTS = (1.0, 0.4)
"""With the head's whitening, and without, as in a collection of few examples.

The first alone can bring in blocks that mostly vary within classes, which costs such a collection tens of points.
"""
_UNCHANGED = 0.999
"""A cosine. Photos that are too easy to tell move the embeddings less, and keep the stock ones."""


def find(
    balance: Balance,
    photos: Sequence[TrainingPhoto],
    read: Callable[[Sequence[TrainingPhoto]], Tensor],
    seed: int,
    group: ProcessGroup,
) -> Balance | None:
    """Fits a new `balance`, the same in every process. None if these photos give no reason to change anything.

    `read` must give the untrained backbone's readings, since blocks that learned get their own photos all right.
    """
    if len(sample := _sample(photos, random.Random(seed))) < FEWEST_CLASSES:
        return None
    readings = read([photo for some in sample for photo in some])
    stock = balance(readings).detach()
    if group.leads:
        _fit(balance, readings, torch.repeat_interleave(torch.tensor([len(some) for some in sample])), seed)
    balance.requires_grad_(False)
    vector_to_parameters(group.sum(parameters_to_vector(balance.parameters())), balance.parameters())
    moved = torch.cosine_similarity(stock, balance(readings)).mean() < _UNCHANGED
    return balance if group.sum(torch.tensor([int(moved)])) else None


def _sample(photos: Sequence[TrainingPhoto], rng: random.Random) -> list[list[TrainingPhoto]]:
    """Some photos of some classes. Near-identical shots count once, or they would favour what sees the background."""
    twins = NearDuplicates(photos)
    distinct = [[group[0] for group in twins.groups(some)] for some in by_class(photos).values()]
    usable = [some for some in distinct if len(some) >= _FEWEST_SHOTS]
    usable = rng.sample(usable, min(len(usable), _CLASSES))
    return [rng.sample(some, min(len(some), _PHOTOS // len(usable))) for some in usable]


def _fit(balance: Balance, readings: Tensor, classes: Tensor, seed: int) -> None:
    """The parameters have a normal prior, so the fewer the photos, the nearer they stay to zero."""
    generator = torch.Generator().manual_seed(seed)
    log_sharpnesses = nn.Parameter(torch.full([len(_TRIAL_WEIGHTS)], _FIRST_SHARPNESS).log())
    optimizer = torch.optim.Adam([*balance.parameters(), log_sharpnesses], _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _STEPS)
    for _ in range(_STEPS):
        loss = parameters_to_vector(balance.parameters()).square().sum() / len(classes)
        trials = _trials(balance(readings), classes, generator)
        for weight, sharpness, (asked, truth) in zip(_TRIAL_WEIGHTS, log_sharpnesses.exp(), trials, strict=True):
            loss = loss + weight * cross_entropy(-sharpness * asked.log(), truth)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()


def _trials(embeddings: Tensor, classes: Tensor, generator: torch.Generator) -> list[tuple[Tensor, Tensor]]:
    """Half of the photos play base classes, which give the head its centre and whitening. The rest play later ones."""
    is_base = _ranks(classes, generator) % 2 == 1
    base, later = embeddings[is_base], embeddings[~is_base]
    centred = later - DEFAULTS.centring * base.mean(dim=0)
    both = whitened_products(base, classes[is_base], later), centred @ centred.T
    return [_few_shots(products, classes[~is_base], generator) for products in both]


def _few_shots(products: Tensor, classes: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Teaches a few photos of each class, and gives the (n, c) distances of the others, and their classes."""
    most = (classes.bincount() - 1).clamp(max=_SHOTS)[classes]
    is_shot = torch.stack([_ranks(classes, generator) < most for _ in range(_DRAWS)])
    shots = (one_hot(classes) * is_shot[..., None]).float()
    with_sums = products @ shots
    squares = products.diagonal()[:, None] * (with_sums * shots).sum(dim=1, keepdim=True)
    distances = (1 - with_sums / squares.clamp(min=TINY**2).sqrt()).clamp(min=TINY)
    return distances[~is_shot], classes.expand_as(is_shot)[~is_shot]


def whitened_products(examples: Tensor, classes: Tensor, points: Tensor) -> Tensor:
    """The (m, m) inner products of `points` under the head's `Whitening` for these examples, with gradients."""
    members = one_hot(classes).float()
    means = members.T @ examples / members.sum(dim=0)[:, None]
    rows, centred = examples - members @ means, points - DEFAULTS.centring * means.mean(dim=0)
    ridge = DEFAULTS.shrinkage * rows.square().sum() * (1 / (len(rows) - len(means)) + 1 / rows.shape[1]) + TINY
    root = torch.linalg.cholesky(rows @ rows.T + ridge * torch.eye(len(rows)))
    along: Tensor = torch.linalg.solve_triangular(root, rows @ centred.T, upper=False)
    return centred @ centred.T - along.T @ along


def _ranks(classes: Tensor, generator: torch.Generator) -> Tensor:
    """Each photo's place in a random order of its class. `classes` is sorted."""
    places = (classes + torch.rand(len(classes), generator=generator, dtype=torch.float64)).argsort().argsort()
    return places - torch.searchsorted(classes, classes)
