"""An ONNX graph that is open to rewriting, with its weights left on disk."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import external_data_helper, helper, numpy_helper

from newkind.model.arrays import Floats
from newkind.model.extractor.devices import WITH_PATCHES

_WEIGHTS = "weights"
_FLOAT = onnx.TensorProto.FLOAT


class Graph:
    """The nodes that a bundle's outputs depend on, and their constants, which are mapped from a file in `scratch`."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._copy = scratch / path.name
        onnx.save(onnx.load(path, load_external_data=False), self._copy, save_as_external_data=True, location=_WEIGHTS)
        self.model = onnx.load(self._copy, load_external_data=False)
        graph = self.model.graph
        self._outputs = [value for value in graph.output if value.name in ("embedding", "patches")]
        self.constants = {tensor.name: self._mapped(tensor) for tensor in graph.initializer}
        needed = _needed(graph.node, [value.name for value in self._outputs])
        self.nodes = [node for node in needed if not self._fold(node)]
        self.uses = Counter([name for node in self.nodes for name in node.input] + [v.name for v in self._outputs])
        self._producers = {name: node for node in self.nodes for name in node.output}
        self._consumers = {name: node for node in self.nodes for name in node.input}

    def showing(self, names: Sequence[str]) -> Path:
        """The graph as it came, with these tensors among its outputs."""
        model = onnx.load(self._copy, load_external_data=False)
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, dict.fromkeys(names)))
        (path := self._copy.with_stem("showing")).write_bytes(model.SerializeToString())
        return path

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
        if self.uses[output] != 1 or not (step := self._consumers.get(output)) or step.op_type != operation:
            return identity
        (other,) = (name for name in step.input if name != output)
        if other not in self.constants or self.constants[other].shape != identity.shape:
            return identity
        self.nodes.remove(step)
        node.output[0] = step.output[0]
        return self.constants[other]

    def defer_patches(self) -> None:
        """Puts the work that only the patches need behind the input `WITH_PATCHES`, which is off unless it is given."""
        always = _needed(self.nodes, ["embedding"])
        if not (deferred := [node for node in self.nodes if node not in always]):
            return
        for node in deferred:
            node.output[:] = ["newkind.patches" if name == "patches" else name for name in node.output]
        # Not a constant: ONNX Runtime 1.23 saves a branch's constants twice, and then refuses the graph.
        nothing = helper.make_node("Cast", [WITH_PATCHES], ["newkind.nothing"], to=_FLOAT)
        branches = {
            branch: helper.make_graph(nodes, branch, [], [helper.make_tensor_value_info(output, _FLOAT, None)])
            for branch, nodes, output in [
                ("then_branch", deferred, "newkind.patches"),
                ("else_branch", [nothing], "newkind.nothing"),
            ]
        }
        self.nodes = [*always, helper.make_node("If", [WITH_PATCHES], ["patches"], **branches)]
        self.constants[WITH_PATCHES] = np.array(False)
        self._outputs = [helper.make_tensor_value_info(name, _FLOAT, None) for name in ("embedding", "patches")]

    def finished(self) -> onnx.ModelProto:
        source = self.model.graph
        inputs = [value for value in source.input if value.name == "pixels"]
        if WITH_PATCHES in self.constants:
            inputs.append(helper.make_tensor_value_info(WITH_PATCHES, onnx.TensorProto.BOOL, []))
        graph = helper.make_graph(self.nodes, source.name, inputs, self._outputs)
        model = helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version)
        inner = [node for outer in self.nodes for attribute in outer.attribute for node in attribute.g.node]
        for name in sorted({name for node in self.nodes + inner for name in node.input} & self.constants.keys()):
            model.graph.initializer.append(numpy_helper.from_array(self.constants[name], name))
        return model

    def _mapped(self, tensor: onnx.TensorProto) -> np.ndarray:
        if not external_data_helper.uses_external_data(tensor):
            return numpy_helper.to_array(tensor)
        kind, place = helper.tensor_dtype_to_np_dtype(tensor.data_type), external_data_helper.ExternalDataInfo(tensor)
        return np.asarray(np.memmap(self._copy.with_name(_WEIGHTS), kind, "r", place.offset or 0, tuple(tensor.dims)))

    def _fold(self, node: onnx.NodeProto) -> bool:
        """The exporter leaves a matrix that two layers share behind a Transpose."""
        if node.op_type != "Transpose" or self.rank(node.input[0]) != 2:
            return False
        order = node.attribute[0].ints if node.attribute else None
        self.constants[node.output[0]] = np.transpose(self.constants[node.input[0]], order)
        return True


def _needed(nodes: Sequence[onnx.NodeProto], outputs: list[str]) -> list[onnx.NodeProto]:
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]
