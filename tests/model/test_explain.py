import numpy as np

from newkind.model.analysis.explain import heat_map
from tests.model.worlds import World


def test_the_heat_lies_on_the_class_that_is_asked_about():
    world = World(noise=1.5)
    head = world.head([20] * 3)
    scene = np.full((6, 8), 50)
    scene[:3, :3], scene[4:, 4:] = 0, 1
    patches = world.photos(scene.ravel()).reshape(6, 8, -1)[..., :48]
    for kind in (0, 1):
        heat = heat_map(patches, head, kind)
        assert heat.shape == (6, 8) and (heat.min(), heat.max()) == (0, 1)
        assert heat[scene == kind].mean() > 0.75 and heat[scene != kind].mean() < 0.25


def test_a_featureless_photo_has_no_hot_spot():
    world = World()
    assert heat_map(np.tile(world.centres[0], (4, 4, 1)), world.head([5]), 0).max() < 0.01
