"""Rewrites a float32 graph into a faster one with the same outputs."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from newkind.model.arrays import Floats, Pixels
from newkind.model.extractor.devices import Device
from newkind.model.extractor.graph import Graph

_CONTRIB = "com.microsoft"
_MIGRATION = 0.5
"""SmoothQuant's α: the share of an input channel's size that moves into the weights."""


def float16(graph: Graph) -> bytes:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return bytes(convert_float_to_float16(graph.finished(), keep_io_types=True).SerializeToString())


def int8(graph: Graph, calibration: Pixels) -> bytes:
    """Multiplies by weight matrices in 8 bits. Raises ValueError for a graph that has none.

    Each layer's input gets one scale as it runs, so the result must be given one photo at a time. A few channels far
    larger than the rest would take all of that range. As in SmoothQuant (Xiao et al., 2023), each channel is therefore
    divided by a factor that the weights take on.
    """
    layers = [node for node in graph.nodes if node.op_type == "MatMul" and graph.rank(node.input[1]) == 2]
    if not layers:
        raise ValueError("the graph multiplies by no weight matrix")
    inputs = [layer.input[0] for layer in layers]
    ranges = _ranges(graph.showing(inputs), inputs, calibration)
    for layer, (low, high) in zip(layers, ranges, strict=True):
        _quantise(graph, layer, low, high)
    for node in graph.nodes:
        if node.op_type == "Gelu":
            del node.attribute[:]
            node.attribute.append(helper.make_attribute("approximate", "tanh"))
    if all(opset.domain != _CONTRIB for opset in graph.model.opset_import):
        graph.model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    graph.defer_patches()
    return bytes(graph.finished().SerializeToString())


def integer_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """(k, m) weights as integers and a scale for each column.

    A CPU without VNNI adds the products of rows 2i and 2i + 1 in 16 bits and clips the sum. With inputs up to 255,
    that is exact as long as two such weights add up to at most 128, which costs less than giving up a whole bit.
    """
    pairs = weights[:-1:2] + weights[1::2]
    scales = np.maximum(np.abs(np.concatenate([weights, pairs])).max(0), 1e-20) / 127
    return np.round(weights / scales).astype(np.int8), scales


def _ranges(path: Path, names: list[str], pictures: Pixels) -> list[tuple[Floats, Floats]]:
    """The least and greatest value that each channel of each named tensor takes."""
    session = Device().open(path)
    seen: list[list[Floats]] = [[] for _ in names]
    for picture in pictures:
        for extremes, tensor in zip(seen, session.run(names, {"pixels": picture[None]}), strict=True):
            rows = tensor.reshape(-1, tensor.shape[-1])
            extremes += rows.min(0), rows.max(0)
    return [(np.min(extremes, 0), np.max(extremes, 0)) for extremes in seen]


def _quantise(graph: Graph, layer: onnx.NodeProto, low: Floats, high: Floats) -> None:
    source, weights = layer.input[0], graph.constants[layer.input[1]]
    bias = graph.absorb(layer, "Add", np.zeros_like(weights[0]))
    gain = graph.absorb(layer, "Mul", np.ones_like(weights[0]))
    if norm := graph.norm_before(layer):
        # Here the channels can be centred too, and both steps are free.
        middle, factors = (high + low) / 2, _factors((high - low) / 2, weights)
        scale, shift = (graph.constants[name] for name in norm.input[1:])
        norm.input[1:] = graph.constant(scale / factors), graph.constant((shift - middle) / factors)
        bias = bias + (middle[:, None] * weights).sum(0)
    else:
        factors = _factors(np.maximum(high, -low), weights)
        source = f"{layer.output[0]}.smoothed"
        smooth = helper.make_node("Mul", [layer.input[0], graph.constant(1 / factors)], [source])
        graph.nodes.insert(graph.nodes.index(layer), smooth)
    integers, scales = integer_weights(weights * factors[:, None] * gain)
    layer.op_type, layer.domain = "DynamicQuantizeMatMul", _CONTRIB
    layer.input[:] = source, graph.constant(integers), graph.constant(scales), "", graph.constant(bias * gain)


def _factors(reach: Floats, weights: Floats) -> Floats:
    # A channel that stays quiet on the calibration pictures may be loud on a photo, so it is not amplified.
    raised = np.maximum(reach, np.median(reach)) + 1e-6
    rows = np.abs(weights).max(1)
    factors: Floats = raised**_MIGRATION / (np.maximum(rows, np.median(rows) / 4) + 1e-6) ** (1 - _MIGRATION)
    return factors
