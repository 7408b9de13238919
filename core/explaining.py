"""Why a photo got its answer: the examples most like it, and the regions that match."""

from newkind.core.collection_cache import View
from newkind.core.example_index import embeddings_of
from newkind.model.analysis.explain import heat_map
from newkind.model.arrays import Floats
from newkind.model.imaging.regions import Region
from newkind.schemas import Candidate, Explanation, Neighbour

_NEAREST = 5
_CLASSES_SEARCHED = 3
_EXAMPLES_SEARCHED = 2000


def explanation(
    view: View, region: Region, embedding: Floats, patches: Floats, candidates: list[Candidate]
) -> Explanation:
    snapshot, searched = view.snapshot, {each.id: each for each in candidates[:_CLASSES_SEARCHED]}
    owners = {
        id_.decode(): class_id for class_id in searched for id_ in snapshot.members[class_id][:_EXAMPLES_SEARCHED]
    }
    if view.index:
        owners |= {id_: class_id for class_id, id_ in view.index.nearest(embedding) if class_id in searched}
    ids, rows = embeddings_of(view.stored, snapshot.state.active, list(owners))
    similarities = rows @ embedding
    nearest = [
        Neighbour(
            example_id=ids[n], class_id=owners[ids[n]], label=searched[owners[ids[n]]].label, similarity=similarities[n]
        )
        for n in (-similarities).argsort(kind="stable")[:_NEAREST]
    ]
    (framing,) = region.pixels
    heat = heat_map(patches, view.head, snapshot.by_id[candidates[0].id])
    heat = framing.evened(heat, region.photo_size, region.box)
    window = framing.window(region.photo_size, region.box)
    return Explanation(nearest=nearest, heat_map=heat.astype(float).round(3).tolist(), window=window)
