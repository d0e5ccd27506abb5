"""A model for Triton's Python backend. It gives each input "x…" back as "y…", and tells of the run in any other outputs."""

import json
import os
import sys

# The backend sets PYTHONPATH itself.
sys.path.insert(0, os.environ["NUMPY_FOLDER"])

import numpy as np
import triton_python_backend_utils as utils


def echo(feed):
    name = "y" + feed.name()[1:]
    if name == "y_bfloat16":  # NumPy has no such type.
        return utils.Tensor.from_dlpack(name, feed.to_dlpack())
    return utils.Tensor(name, feed.as_numpy())


class TritonPythonModel:
    def initialize(self, args):
        self.version = int(args["model_version"])
        self.outputs = [output["name"] for output in json.loads(args["model_config"])["output"]]
        self.runs = 0

    def execute(self, requests):
        return [self.answer(request, len(requests)) for request in requests]

    def answer(self, request, batch):
        self.runs += 1
        if utils.get_input_tensor_by_name(request, "fail") is not None:
            return utils.InferenceResponse(error=utils.TritonError("the model gave up"))
        tensors = [echo(feed) for feed in request.inputs()]
        for name, value in {"version": self.version, "runs": self.runs, "batch": batch}.items():
            tensors.append(utils.Tensor(name, np.full([1, 1], value, np.int32)))
        return utils.InferenceResponse([tensor for tensor in tensors if tensor.name() in self.outputs])
