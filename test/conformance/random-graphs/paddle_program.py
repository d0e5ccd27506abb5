"""Builds a random graph from Paddle's own operators, and saves it with Paddle's own exporter.

The operators are those of a .pdmodel, which Paddle Lite reads too.
"""

import base64

import numpy as np
import paddle

TYPE_NUMBERS = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "uint8": 20}
UNARY = {"Relu": "relu", "Abs": "abs", "Sigmoid": "sigmoid", "Tanh": "tanh", "Not": "logical_not"}
BINARY = {
    "Add": "elementwise_add",
    "Sub": "elementwise_sub",
    "Mul": "elementwise_mul",
    "Max": "elementwise_max",
    "Greater": "greater_than",
    "Less": "less_than",
    "Equal": "equal",
    "And": "logical_and",
    "MatMul": "matmul_v2",
}


def array_of(constant):
    return np.frombuffer(base64.b64decode(constant["data"]), constant["dtype"]).reshape(constant["shape"])


def build(graph, is_for_lite):
    """Returns the variables of the inputs and of the outputs."""
    block = paddle.static.default_main_program().global_block()
    variables = {}

    def variable(value):
        if value["name"] not in variables:
            variables[value["name"]] = constant(array_of(value))
        return variables[value["name"]]

    def constant(array):
        # Paddle Lite is from before Paddle had tensors of rank 0.
        array = np.atleast_1d(array) if is_for_lite else array
        if array.dtype != np.float32:
            return paddle.assign(array)
        start = paddle.nn.initializer.Assign(array)
        return paddle.static.create_parameter(array.shape, array.dtype, default_initializer=start)

    def add(kind, result_type, inputs, results=("Out",), **attributes):
        outputs = {name: block.create_var(dtype=result_type) for name in results}
        block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
        return [*outputs.values()] if "Indices" in results else outputs[results[0]]

    def cast(x, source, target):
        return add("cast", target, {"X": x}, in_dtype=TYPE_NUMBERS[source], out_dtype=TYPE_NUMBERS[target])

    def translate(op, values, dtype, given):
        def listed(at):
            return array_of(values[at]).tolist()

        def slots(*names):
            return {name: variable(value) for name, value in zip(names, values)}

        def on_x(kind, *results, **attributes):
            return add(kind, dtype, slots("X"), *results, **attributes)

        def convolution():
            window = {"strides": given["strides"], "paddings": given["pads"][:2], "dilations": given["dilations"]}
            plain = add("conv2d", dtype, slots("Input", "Filter"), ["Output"], groups=1, **window)
            return add("elementwise_add", dtype, {"X": plain, "Y": variable(values[2])}, axis=1)

        def deconvolution():
            return add("conv2d_transpose", dtype, slots("Input", "Filter"), ["Output"], strides=[2, 2])

        def upsample():
            how = {"interp_method": "nearest", "align_corners": False, "out_h": -1, "out_w": -1}
            return on_x("nearest_interp_v2", scale=[2.0, 2.0], **how)

        def non_zero():
            rows = add("where_index", dtype, slots("Condition"))
            return add("transpose2", dtype, {"X": rows}, ["Out", "XShape"], axis=[1, 0])

        def reshape():
            if "data" in values[1]:
                return on_x("reshape2", ["Out", "XShape"], shape=listed(1))
            inputs = {**slots("X"), "Shape": cast(variable(values[1]), "int64", "int32")}
            return add("reshape2", dtype, inputs, ["Out", "XShape"], shape=[0, -1])

        def split():
            halves = [block.create_var(dtype=dtype) for _ in range(2)]
            attributes = {"num": 2, "axis": given["axis"]}
            block.append_op(type="split", inputs=slots("X"), outputs={"Out": halves}, attrs=attributes)
            return halves

        def where():
            # The operator does not broadcast, so Paddle's own API adds zeros to each side first.
            zeros = add("scale", dtype, {"X": cast(variable(values[0]), "bool", dtype)}, scale=0.0)
            x, y = [add("elementwise_add", dtype, {"X": zeros, "Y": variable(value)}) for value in values[1:]]
            return add("where", dtype, {**slots("Condition"), "X": x, "Y": y})

        def reduce(kind):
            return on_x(kind, dim=given["axes"], keep_dim=bool(given["keepdims"]))

        if op == "Unsqueeze" and not values[0]["shape"]:
            return on_x("reshape2", ["Out", "XShape"], shape=[1])
        if op in UNARY:
            return on_x(UNARY[op])
        if op in BINARY:
            return add(BINARY[op], dtype, slots("X", "Y"))
        return {
            "Identity": lambda: variable(values[0]),
            "Neg": lambda: on_x("scale", scale=-1.0),
            "Conv": convolution,
            "ConvTranspose": deconvolution,
            "Resize": upsample,
            "Split": split,
            "MaxPool": lambda: on_x("pool2d", pooling_type="max", ksize=[2, 2], strides=[2, 2]),
            "GlobalAveragePool": lambda: on_x("pool2d", pooling_type="avg", ksize=[1, 1], global_pooling=True),
            "Softmax": lambda: on_x("softmax", axis=-1),
            "Gather": lambda: add("lookup_table_v2", dtype, slots("W", "Ids"))
            if "data" in values[0]
            else add("gather", dtype, slots("X", "Index")),
            "ReduceMean": lambda: reduce("reduce_mean"),
            "ReduceMax": lambda: reduce("reduce_max"),
            "ArgMax": lambda: on_x("arg_max", axis=given["axis"], dtype=TYPE_NUMBERS["int64"]),
            "TopK": lambda: on_x("top_k_v2", ["Out", "Indices"], k=listed(1)[0], axis=-1),
            "Transpose": lambda: on_x("transpose2", ["Out", "XShape"], axis=given["perm"]),
            "Reshape": reshape,
            "Unsqueeze": lambda: on_x("unsqueeze2", ["Out", "XShape"], axes=listed(1)),
            "Squeeze": lambda: on_x("squeeze2", ["Out", "XShape"], axes=listed(1)),
            "Concat": lambda: add("concat", dtype, {"X": [variable(value) for value in values]}, axis=given["axis"]),
            "Slice": lambda: add("slice", dtype, slots("Input"), starts=listed(1), ends=listed(2), axes=listed(3)),
            "Where": where,
            "Cast": lambda: cast(variable(values[0]), values[0]["dtype"], dtype),
            "Shape": lambda: cast(add("shape", "int32", slots("Input")), "int32", "int64"),
            "Range": lambda: add("range", dtype, slots("Start", "End", "Step")),
            "NonZero": non_zero,
        }[op]()

    for value in graph["inputs"]:
        shape = [dim if isinstance(dim, int) else -1 for dim in value["shape"]]
        variables[value["name"]] = paddle.static.data(value["name"], shape, value["dtype"])
    for node in graph["nodes"]:
        results = translate(node["op"], node["inputs"], node["outputs"][0]["dtype"], node["attributes"])
        for value, result in zip(node["outputs"], results if isinstance(results, list) else [results]):
            variables[value["name"]] = result
    return [[variable(value) for value in graph[side]] for side in ["inputs", "outputs"]]


def save(graph, form):
    """Writes a model in the form "pdmodel", "json" or "for lite", and returns its files."""
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard(), paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        inputs, outputs = build(graph, form == "for lite")
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(paddle.static.default_startup_program())
        paddle.static.save_inference_model("./model", inputs, outputs, executor)
    if form != "json":
        return ["model.pdmodel", "model.pdiparams"]
    with open("model.pdmodel", "rb") as file:
        program = paddle.pir.translate_to_pir(paddle.base.core.ProgramDesc(file.read()))
    paddle.base.core.serialize_pir_program(program, "model.json")
    return ["model.json", "model.pdiparams"]
