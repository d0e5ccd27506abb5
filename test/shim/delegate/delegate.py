"""Runs the branches network through the NNRt delegate in LiteRT's Python package, over the test double of NNRt."""
import ctypes
import json
import re
import sys

import numpy
from ai_edge_litert.interpreter import Interpreter, load_delegate

delegate, double, folder, resizable, fixed_shapes = sys.argv[1:]
options = {"library": double, "enable_fp16": False, "max_delegate_num": -1, "performance": "high"}
model = Interpreter(f"{folder}/model.tflite", experimental_delegates=[load_delegate(delegate, options)])
model.allocate_tensors()
for port in model.get_input_details():
    n, h, w, c = port["shape"]
    values = numpy.fromfile(f"{folder}/{port['name']}.f32", numpy.float32).reshape(n, c, h, w)
    model.set_tensor(port["index"], values.transpose(0, 2, 3, 1))
model.invoke()
[probs] = [model.get_tensor(port["index"]) for port in model.get_output_details() if port["name"] == "probs"]

counts = ctypes.create_string_buffer(1 << 16)
ctypes.CDLL(double).double_read(counts, len(counts))
try:
    load_delegate(delegate, {"library": double, "priority": "urgent"})
    refusal = ""
except ValueError as error:
    refusal = str(error)
nodes = int(re.search(rb"count\tnodes\t(\d+)", counts.value)[1])


def resize_often(name, shared):
    model = Interpreter(f"{resizable}/{name}.tflite", experimental_delegates=[shared, load_delegate(fixed_shapes)])
    for size in [1, 3, 2, 1]:
        model.resize_tensor_input(0, [size, 2])
        model.allocate_tensors()
        model.set_tensor(0, numpy.ones([size, 2], numpy.float32))
        model.invoke()
        yield model.get_tensor(model.get_output_details()[0]["index"]).shape


shared = load_delegate(delegate, {"library": double})
resized = [list(resize_often(name, shared)) for name in ["first", "second"]]
print(json.dumps({"probs": probs.ravel().tolist(), "nodes": nodes, "refusal": refusal, "resized": resized}))
