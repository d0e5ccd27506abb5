"""An MLServer runtime for an ONNX file, on Python's ONNX Runtime. It does as little as it can, to be a fair peer."""

import numpy as np
import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.codecs.numpy import to_datatype
from mlserver.errors import InferenceError
from mlserver.types import InferenceResponse, ResponseOutput


class Onnx(MLModel):
    async def load(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.settings.parameters.uri, options)
        self.names = [output.name for output in self.session.get_outputs()]
        return True

    async def predict(self, request):
        names = [output.name for output in request.outputs] if request.outputs else self.names
        try:
            arrays = self.session.run(names, {feed.name: NumpyCodec.decode_input(feed) for feed in request.inputs})
        except Exception as error:
            raise InferenceError(str(error)) from error
        outputs = [
            ResponseOutput(name=name, datatype=to_datatype(array.dtype), shape=array.shape, data=np.ravel(array).tolist())
            for name, array in zip(names, arrays)
        ]
        return InferenceResponse(model_name=self.name, outputs=outputs)
