"""Runs models in the vendors' own Python packages. answers.ts describes a job's result.

A job has `files`, and then either `runs`, each a list of feeds, or `seeded`, a number of runs to make up feeds for,
with `shapes` for the inputs where those are open. Every vendor computes in float32, as Tenon does by default.

Each binding takes a model's files, and returns its inputs and a function from their arrays to the outputs.
"""

import base64
import os
from collections import namedtuple

import numpy as np
from jobs import failure, serve

# A port's `scale` and `zero_point` are shaped to broadcast over its tensor.
Input = namedtuple("Input", "name dtype shape scale zero_point", defaults=(None, None, None, None))
Output = namedtuple("Output", "names array scale zero_point", defaults=(None, None))


class MissingFeed(Exception):
    """The job is at fault, and not the vendor."""


def onnx():
    import onnxruntime

    def load(files):
        session = onnxruntime.InferenceSession(files[0], providers=["CPUExecutionProvider"])
        types = {"float": "float32", "double": "float64"}
        ports = [(port, port.type[len("tensor(") : -1]) for port in session.get_inputs()]
        inputs = [Input(port.name, types.get(kind, kind), port.shape) for port, kind in ports]

        def run(arrays):
            results = session.run(None, {port.name: array for port, array in zip(inputs, arrays)})
            return [Output([port.name], array) for port, array in zip(session.get_outputs(), results)]

        return inputs, run

    return load


def tflite():
    from ai_edge_litert.interpreter import Interpreter

    def quantization(port):
        stored = port["quantization_parameters"]
        if not len(stored["scales"]) or not stored["scales"].any() or np.dtype(port["dtype"]).kind == "f":
            return None, None
        shape = [-1 if axis == stored["quantized_dimension"] else 1 for axis in range(len(port["shape"]))]
        return stored["scales"].reshape(shape), stored["zero_points"].reshape(shape)

    def load(files):
        model = Interpreter(files[0])
        ports = model.get_input_details()
        inputs = [Input(port["name"], port["dtype"], port["shape"], *quantization(port)) for port in ports]

        def run(arrays):
            for port, array in zip(model.get_input_details(), arrays):
                if tuple(port["shape"]) != array.shape:
                    model.resize_tensor_input(port["index"], array.shape)
            # This keeps a model's state unless an input was resized.
            model.allocate_tensors()
            for port, array in zip(ports, arrays):
                model.set_tensor(port["index"], array)
            model.invoke()
            outputs = model.get_output_details()
            return [Output([port["name"]], model.get_tensor(port["index"]), *quantization(port)) for port in outputs]

        return inputs, run

    return load


def ncnn():
    import ncnn

    def load(files):
        net = ncnn.Net()
        for option in ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"]:
            setattr(net.opt, "use_" + option, False)
        if net.load_param(files[0]) or net.load_model(files[1]):
            raise RuntimeError("ncnn cannot load it")

        def run(arrays):
            extractor = net.create_extractor()
            for name, array in zip(net.input_names(), arrays):
                narrow = array.astype("int32") if array.dtype == "int64" else array
                extractor.input(name, ncnn.Mat(narrow, batch_index=0).clone())
            outputs = []
            for name in net.output_names():
                status, mat = extractor.extract(name)
                if status:
                    raise RuntimeError("extract gave {}".format(status))
                outputs.append(Output([name], mat.numpy(batch_index=0).copy()))
            return outputs

        return [Input(name) for name in net.input_names()], run

    return load


def mnn():
    # Never MNN.tools, which installs a logging client and reports its use.
    from MNN import expr, nn

    types = [(expr.float, "float32"), (expr.int, "int32"), (expr.uint8, "uint8")]

    def load(files):
        # Its approximate exponential varies with how the work is shared out, so it gets Tenon's number of threads.
        is_tiny = sum(map(os.path.getsize, files)) < 128 * 1024
        threads = 1 if is_tiny else min(4, len(os.sched_getaffinity(0)))
        runtime = nn.create_runtime_manager(({"precision": "high", "numThread": threads},))
        module = nn.load_module_from_file(files[0], [], [], runtime_manager=runtime)
        info = module.get_info()
        ports = info["inputs"]
        dtypes = [next(name for kind, name in types if kind == port.dtype) for port in ports]

        def variable(port, array):
            is_packed = port.data_format == expr.NC4HW4
            plain = expr.placeholder(list(array.shape), expr.NCHW if is_packed else port.data_format, port.dtype)
            if array.size:
                plain.write(array.ravel().tolist())
            return expr.convert(plain, expr.NC4HW4) if is_packed else plain

        def read(result):
            plain = expr.convert(result, expr.NCHW) if result.data_format == expr.NC4HW4 else result
            dtype = next(name for kind, name in types if kind == plain.dtype)
            return np.array(plain.read_as_tuple() if plain.size else [], dtype).reshape(plain.shape)

        def run(arrays):
            results = module.forward([variable(port, array) for port, array in zip(ports, arrays)])
            if not results:
                raise RuntimeError("forward gave nothing")
            return [Output([name], read(result)) for name, result in zip(info["outputNames"], results)]

        return [Input(*port) for port in zip(info["inputNames"], dtypes, [port.shape for port in ports])], run

    return load


def openvino():
    import openvino

    def load(files):
        model = openvino.Core().compile_model(files[0], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        request = model.create_infer_request()

        def describe(port):
            shape = [dim.get_length() if dim.is_static else -1 for dim in port.partial_shape]
            return Input(sorted(port.names), port.element_type.to_dtype(), shape)

        def run(arrays):
            request.infer(arrays, share_inputs=False)
            results = zip(model.outputs, request.output_tensors)
            return [Output(sorted(port.names), tensor.data.copy()) for port, tensor in results]

        return [describe(port) for port in model.inputs], run

    return load


def paddle():
    from paddle import inference

    def load(files):
        config = inference.Config(files[0], files[1] if files[1:] else "")
        config.disable_glog_info()
        predictor = inference.create_predictor(config)

        def run(arrays):
            for name, array in zip(predictor.get_input_names(), arrays):
                predictor.get_input_handle(name).copy_from_cpu(array)
            predictor.run()
            names = predictor.get_output_names()
            return [Output([name], predictor.get_output_handle(name).copy_to_cpu()) for name in names]

        return [Input(name) for name in predictor.get_input_names()], run

    return load


def paddle_lite():
    from paddlelite import lite

    def load(files):
        config = lite.MobileConfig()
        config.set_model_from_file(files[0])
        predictor = lite.create_paddle_predictor(config)

        def run(arrays):
            for index, array in enumerate(arrays):
                predictor.get_input(index).from_numpy(array)
            predictor.run()
            names = enumerate(predictor.get_output_names())
            return [Output([name], np.array(predictor.get_output(index).numpy())) for index, name in names]

        return [Input(name) for name in predictor.get_input_names()], run

    return load


def mindspore():
    import mindspore_lite as lite

    def load(files):
        context = lite.Context()
        context.target = ["cpu"]
        model = lite.Model()
        model.build_from_file(files[0], lite.ModelType.MINDIR_LITE, context)

        def run(arrays):
            if any(tuple(port.shape) != array.shape for port, array in zip(model.get_inputs(), arrays)):
                model.resize(model.get_inputs(), [list(array.shape) for array in arrays])
            ports = model.get_inputs()
            for port, array in zip(ports, arrays):
                port.set_data_from_numpy(array)
            return [Output([port.name], port.get_data_to_numpy().copy()) for port in model.predict(ports)]

        return [Input(port.name, port.dtype.name.lower(), port.shape) for port in model.get_inputs()], run

    return load


def names_of(port):
    return port.name if isinstance(port.name, list) else [port.name]


def written(array, port):
    """Quantised values are written as the real numbers that they stand for."""
    if port.scale is not None:
        array = ((array.astype(np.int64) - port.zero_point).astype(np.float32) * port.scale).reshape(array.shape)
    return {"dtype": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def given(feeds, index, port):
    """A converter may have narrowed the input's type."""
    feed = next((feed for feed in feeds if feed["key"] in [index, *names_of(port)]), None)
    if not feed:
        raise MissingFeed(port.name)
    array = np.frombuffer(base64.b64decode(feed["data"]), feed["dtype"]).reshape(feed["shape"])
    return array.astype(port.dtype or array.dtype)


def made_up(random, port, shape):
    dtype = np.dtype(port.dtype or "float32")
    shape = [dim if isinstance(dim, (int, np.integer)) and dim > 0 else 1 for dim in shape]
    if dtype.kind == "f":
        return random.random_sample(shape).astype(dtype)
    if dtype.itemsize == 1 or port.scale is not None:
        return random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape).astype(dtype)
    # A lone integer is taken for a sample rate, and several for token ids.
    return np.array(random.randint(0, 10, shape) if shape else 16000, dtype)


def answering(binding):
    def start():
        load = binding()

        def answer(job):
            inputs, run = load(job["files"])
            random = np.random.RandomState(1)
            shapes = job.get("shapes") or [port.shape for port in inputs]
            runs = []
            for feeds in job.get("runs") or [None] * job["seeded"]:
                result = {}
                if feeds:
                    arrays = [given(feeds, index, port) for index, port in enumerate(inputs)]
                else:
                    arrays = [made_up(random, port, shape) for port, shape in zip(inputs, shapes)]
                    pairs = zip(inputs, arrays)
                    result["feeds"] = [{"names": names_of(port), **written(array, port)} for port, array in pairs]
                try:
                    result["outputs"] = [{"names": port.names, **written(port.array, port)} for port in run(arrays)]
                except Exception as error:
                    result.update(failure(error))
                runs.append(result)
            return {"runs": runs}

        return answer

    return start


BINDINGS = [onnx, tflite, ncnn, mnn, openvino, paddle, paddle_lite, mindspore]
serve({binding.__name__.replace("_", "-"): answering(binding) for binding in BINDINGS})
