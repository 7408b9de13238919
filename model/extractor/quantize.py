"""Rewrites a float32 graph into a faster one that gives the embedding alone."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from newkind.model.arrays import Floats, Pixels
from newkind.model.extractor.devices import Device

_CONTRIB = "com.microsoft"
_MIGRATION = 0.5
"""SmoothQuant's α: the share of an input channel's size that moves into the weights."""


def float16(path: Path) -> bytes:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return bytes(convert_float_to_float16(_Graph(path).finished(), keep_io_types=True).SerializeToString())


def int8(path: Path, calibration: Pixels) -> bytes | None:
    """Multiplies by weight matrices in 8 bits; None for a graph that has none.

    Each layer's input gets one scale as it runs, so the result must be given one photo at a time. A few channels far
    larger than the rest would take all of that range. As in SmoothQuant (Xiao et al., 2023), each channel is therefore
    divided by a factor that the weights take on.
    """
    graph = _Graph(path)
    layers = [node for node in graph.nodes if node.op_type == "MatMul" and graph.rank(node.input[1]) == 2]
    if not layers:
        return None
    ranges = _ranges(graph.finished(), [layer.input[0] for layer in layers], calibration)
    for layer, (low, high) in zip(layers, ranges, strict=True):
        _quantise(graph, layer, low, high)
    for node in graph.nodes:
        if node.op_type == "Gelu":
            del node.attribute[:]
            node.attribute.append(helper.make_attribute("approximate", "tanh"))
    if all(opset.domain != _CONTRIB for opset in graph.model.opset_import):
        graph.model.opset_import.append(helper.make_opsetid(_CONTRIB, 1))
    return bytes(graph.finished().SerializeToString())


def integer_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """(k, m) weights as integers and a scale for each column.

    A CPU without VNNI adds the products of rows 2i and 2i + 1 in 16 bits and clips the sum. With inputs up to 255,
    that is exact as long as two such weights add up to at most 128, which costs less than giving up a whole bit.
    """
    pairs = weights[:-1:2] + weights[1::2]
    scales = np.maximum(np.abs(np.concatenate([weights, pairs])).max(0), 1e-20) / 127
    return np.round(weights / scales).astype(np.int8), scales


class _Graph:
    """The nodes that the embedding depends on, and their constants."""

    def __init__(self, path: Path) -> None:
        self.model = onnx.load(path, load_external_data=False)
        graph = self.model.graph
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.nodes = [node for node in _needed(list(graph.node)) if not self._fold(node)]
        self.uses = Counter(name for node in self.nodes for name in node.input)
        self._producers = {name: node for node in self.nodes for name in node.output}
        self._consumers = {name: node for node in self.nodes for name in node.input}

    def rank(self, name: str) -> int | None:
        """None unless `name` is a constant."""
        return self.constants[name].ndim if name in self.constants else None

    def constant(self, values: NDArray[np.generic]) -> str:
        name = f"newkind.{len(self.constants)}"
        self.constants[name] = values.astype(np.float32) if values.dtype.kind == "f" else values
        return name

    def norm_before(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """The layer normalisation that feeds this node and no other."""
        norm = self._producers.get(node.input[0])
        if norm is None or norm.op_type != "LayerNormalization" or self.uses[node.input[0]] > 1:
            return None
        return norm if [self.rank(name) for name in norm.input[1:]] == [1, 1] else None

    def absorb(self, node: onnx.NodeProto, operation: str, identity: Floats) -> Floats:
        """If the node's output goes only into `operation` with a vector, drops that step and returns the vector."""
        output = node.output[0]
        if self.uses[output] != 1 or (step := self._consumers[output]).op_type != operation:
            return identity
        (other,) = (name for name in step.input if name != output)
        if other not in self.constants or self.constants[other].shape != identity.shape:
            return identity
        self.nodes.remove(step)
        node.output[0] = step.output[0]
        return self.constants[other]

    def _fold(self, node: onnx.NodeProto) -> bool:
        """The exporter leaves a matrix that two layers share behind a Transpose."""
        if node.op_type != "Transpose" or self.rank(node.input[0]) != 2:
            return False
        order = node.attribute[0].ints if node.attribute else None
        self.constants[node.output[0]] = np.transpose(self.constants[node.input[0]], order)
        return True

    def finished(self) -> onnx.ModelProto:
        used = sorted({name for node in self.nodes for name in node.input} & self.constants.keys())
        source = self.model.graph
        graph = helper.make_graph(
            self.nodes,
            source.name,
            [value for value in source.input if value.name == "pixels"],
            [value for value in source.output if value.name == "embedding"],
            [numpy_helper.from_array(self.constants[name], name) for name in used],
        )
        return helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version)


def _needed(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    wanted, kept = {"embedding"}, []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


def _ranges(model: onnx.ModelProto, names: list[str], pictures: Pixels) -> list[tuple[Floats, Floats]]:
    """The least and greatest value that each channel of each named tensor takes."""
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, dict.fromkeys(names)))
    session = Device().open(model.SerializeToString())
    seen: list[list[Floats]] = [[] for _ in names]
    for picture in pictures:
        for extremes, tensor in zip(seen, session.run(names, {"pixels": picture[None]}), strict=True):
            rows = tensor.reshape(-1, tensor.shape[-1])
            extremes += rows.min(0), rows.max(0)
    return [(np.min(extremes, 0), np.max(extremes, 0)) for extremes in seen]


def _quantise(graph: _Graph, layer: onnx.NodeProto, low: Floats, high: Floats) -> None:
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
