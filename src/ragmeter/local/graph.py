"""Write an ONNX graph one operation at a time, with its weights streamed to a side file."""

from collections.abc import Iterable, Sequence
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
_CONTRIB_OPERATIONS = {"BiasGelu", "MatMulIntegerToFloat", "MatMulNBits"}
# Seven bits. With eight, the sums overflow on processors without VNNI, and scores would differ.
_WEIGHT_LIMIT = 63
_BLOCK = 128


class Graph:
    """Nodes and weights so far. Values are passed around by name."""

    def __init__(self, weights: BinaryIO, quantise: bool, in_blocks: bool = True) -> None:
        self._file = weights
        self._quantise, self._in_blocks = quantise, in_blocks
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

    def product_in_blocks(self, rows: str, weight: Array) -> str:
        """The same with a scale for each block of columns: slower, but outliers spoil less."""
        outputs, inputs = weight.shape
        if not self._quantise or not self._in_blocks or inputs % _BLOCK:
            return self.product(rows, weight)
        blocks = weight.reshape(outputs, -1, _BLOCK)
        steps = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        integers = self.stored([(np.rint(blocks / steps[..., None]) + 128).astype(np.uint8)])
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        return self.op("MatMulNBits", rows, integers, self.stored([steps]), **layout)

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
