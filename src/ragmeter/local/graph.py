"""Write an ONNX graph one operation at a time, with its weights streamed to a side file."""

from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
WEIGHTS_FILE = "weights.bin"

_PAGE = 65536  # onnxruntime maps a weight into memory only when it starts on a page
_CONTRIB = "com.microsoft"
_CONTRIB_OPERATIONS = {"BiasGelu", "FusedMatMul", "MatMulIntegerToFloat"}
# Seven bits. With eight, the sums overflow on processors without VNNI, and scores would differ.
_WEIGHT_LIMIT = 63
_BLOCK = 64


class Graph:
    """Nodes and weights so far. Values are passed around by name."""

    def __init__(self, weights: BinaryIO, quantise: bool) -> None:
        self._file = weights
        self._quantise = quantise
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[onnx.TensorProto] = []
        self._quantised: dict[str, tuple[str, str]] = {}

    def op(self, kind: str, *inputs: str | float | Sequence[int] | Array, **attributes: Any) -> str:
        """Add an operation and return its output. An input that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        domain = _CONTRIB if kind in _CONTRIB_OPERATIONS else None
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def stored(self, blocks: Iterable[Array]) -> str:
        """Write a large weight, given as blocks of rows so that it is never in memory whole."""
        offset = self._file.seek(-(-self._file.tell() // _PAGE) * _PAGE)
        rows = 0
        for block in blocks:
            self._file.write(block.tobytes())
            rows += len(block)
        tensor = onnx.TensorProto(
            name=f"weight_{len(self._tensors)}",
            data_type=helper.np_dtype_to_tensor_dtype(block.dtype),
            dims=[rows, *block.shape[1:]],
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": WEIGHTS_FILE, "offset": offset, "length": self._file.tell() - offset}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors.append(tensor)
        return tensor.name

    def product(self, rows: str, weight: Array) -> str:
        """Multiply a matrix by a PyTorch linear weight, in 8-bit integers if quantising."""
        if not self._quantise:
            return self.op("MatMul", rows, self.stored([weight.T]))
        step = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _WEIGHT_LIMIT
        integers = self.stored([np.rint(weight.T / step).astype(np.int8)])
        levels, scale = self._quantise_rows(rows)
        zero = np.array(128, np.uint8)
        product = self.op("MatMulIntegerToFloat", levels, integers, 1.0, step, zero)
        return self.op("Mul", product, scale)

    def rotated_product(self, rows: str, weight: Array) -> str:
        """The same for rows with outliers, which a rotation spreads over a block of columns.

        The weight is rotated alike, so only the rounding changes (Ashkboos et al., 2024, QuaRot).
        """
        inputs = weight.shape[1]
        if not self._quantise or inputs % _BLOCK:
            return self.product(rows, weight)
        rotation = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * (_BLOCK.bit_length() - 1))
        signs = np.random.RandomState(0).choice([-1, 1], (_BLOCK, 1))
        rotation = (signs * rotation / np.sqrt(_BLOCK)).astype(np.float32)
        blocks = self.op("MatMul", self.op("Reshape", rows, [-1, _BLOCK]), rotation)
        rotated = (weight.reshape(-1, _BLOCK) @ rotation).reshape(weight.shape)
        return self.product(self.op("Reshape", blocks, [-1, inputs]), rotated)

    def save(self, path: Path, inputs: Sequence[str], output: str) -> None:
        """Write the graph. Each input holds one row of token numbers for each text."""
        shape = ["texts", "tokens"]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, onnx.TensorProto.INT64, shape) for name in inputs],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)],
            self._tensors,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=8)
        path.write_bytes(model.SerializeToString())

    def _quantise_rows(self, rows: str) -> tuple[str, str]:
        """Give each token its own scale.

        onnxruntime's dynamic quantisation takes one scale for all, and DeBERTa's outliers would
        then flatten every other token.
        """
        if rows not in self._quantised:
            highest = self.op("ReduceMax", rows, axes=[1])
            lowest = self.op("ReduceMin", rows, axes=[1])
            scale = self.op("Div", self.op("Max", highest, self.op("Neg", lowest), 1e-12), 127.0)
            scaled = self.op("Mul", rows, self.op("Reciprocal", scale))
            levels = self.op("QuantizeLinear", scaled, 1.0, np.array(128, np.uint8))
            self._quantised[rows] = levels, scale
        return self._quantised[rows]

    def _constant(self, value: float | Sequence[int] | Array) -> str:
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        name = f"constant_{len(self._tensors)}"
        self._tensors.append(numpy_helper.from_array(value, name))
        return name
