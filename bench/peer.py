"""The peer for a tiny model: a vendor's own Python binding, by its fastest calls, on one thread.

usage: peer.py BACKEND MODEL INPUT...   where each input is a raw float32 file in the model's layout

For each number on stdin it sets the inputs, runs and gets the outputs that many times, and prints the milliseconds
for one and the first value of each output.
"""

import json
import sys
import time

import numpy

backend, model, *files = sys.argv[1:]
image, skip = (numpy.fromfile(file, numpy.float32) for file in files)


def tflite():
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    a, b = (detail["index"] for detail in interpreter.get_input_details())
    c, d = (detail["index"] for detail in interpreter.get_output_details())
    first, second = image.reshape(1, 13, 17, 3), skip.reshape(1, 7, 9, 6)
    put, invoke, get = interpreter.set_tensor, interpreter.invoke, interpreter.get_tensor

    def once():
        put(a, first)
        put(b, second)
        invoke()
        return get(c), get(d)

    return once


def mnn():
    # Not the MNN package, whose tools install a logging client and report their use.
    import _mnncengine as engine

    interpreter = engine.Interpreter(model)
    session = interpreter.createSession({"numThread": 1, "precision": "high"})
    a, b = (interpreter.getSessionInput(session, name) for name in ["image", "skip"])
    c, d = (interpreter.getSessionOutput(session, name) for name in ["features", "probs"])

    def host(tensor, values=None):
        shape = tensor.getShape()
        data = numpy.zeros(shape, numpy.float32) if values is None else values.reshape(shape)
        return engine.Tensor(shape, engine.Halide_Type_Float, data, engine.Tensor_DimensionType_Caffe)

    first, second, features, probs = host(a, image), host(b, skip), host(c), host(d)

    def once():
        a.copyFrom(first)
        b.copyFrom(second)
        interpreter.runSession(session)
        c.copyToHostTensor(features)
        d.copyToHostTensor(probs)
        return features.getNumpyData(), probs.getNumpyData()

    return once


def ncnn():
    import ncnn as engine

    net = engine.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_storage = False
    net.load_param(model)
    net.load_model(model.removesuffix("param") + "bin")
    first, second = engine.Mat(image.reshape(3, 13, 17)).clone(), engine.Mat(skip.reshape(6, 7, 9)).clone()

    def once():
        extractor = net.create_extractor()
        extractor.input("in0", first)
        extractor.input("in1", second)
        return extractor.extract("out0")[1].numpy(), extractor.extract("out1")[1].numpy()

    return once


once = globals()[backend]()
for line in sys.stdin:
    calls = int(line)
    start = time.perf_counter()
    for _ in range(calls):
        outputs = once()
    elapsed = (time.perf_counter() - start) * 1000 / calls
    print("RESULT", json.dumps([elapsed, *(float(output.flat[0]) for output in outputs)]), flush=True)
