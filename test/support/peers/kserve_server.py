"""KServe's own server on loopback, with models that give their inputs back. Its one argument is JSON: each model's metadata by name."""

import json
import sys

MODELS = json.loads(sys.argv.pop(1))

import kserve
import numpy as np
import uvicorn
from kserve.errors import InvalidInput

runs = 0


class LoopbackConfig(uvicorn.Config):
    """KServe has no flag for its address, and would listen on every interface."""

    def __init__(self, app, **options):
        super().__init__(app, **{**options, "host": "127.0.0.1"})


class Echo(kserve.Model):
    """The output "y" is the input "x", and "runs" counts the predictions of all the models."""

    def __init__(self, name):
        super().__init__(name)
        self.ready = True

    def get_input_types(self):
        return MODELS[self.name].get("inputs", [])

    def get_output_types(self):
        return MODELS[self.name].get("outputs", [])

    def predict(self, request, headers=None):
        global runs
        runs += 1
        if self.name == "failing":
            raise RuntimeError("the model gave up")
        x = request.get_input_by_name("x")
        if x is None:
            raise InvalidInput("x is missing")
        outputs = [
            kserve.InferOutput("y", x.shape, x.datatype, x.as_numpy()),
            kserve.InferOutput("runs", [1], "INT32", np.array([runs], np.int32)),
        ]
        return kserve.InferResponse(
            "1",
            self.name,
            outputs,
            use_binary_outputs=request.use_binary_outputs,
            requested_outputs=request.request_outputs,
        )


uvicorn.Config = LoopbackConfig
kserve.ModelServer(enable_grpc=False).start([Echo(name) for name in MODELS])
