"""Converts models with the vendors' own converters. A result has the `files` that were made, the model first."""

import os
import re
import subprocess
from importlib.util import find_spec

from jobs import serve


def made(*files, **more):
    if not os.path.exists(files[0]):
        with open("log.txt", errors="replace") as log:
            raise RuntimeError(log.read())
    return {"files": [file for file in files if os.path.exists(file)], **more}


def mnn():
    # Never through the mnnconvert command or MNN.tools, which install a logging client and report their use.
    import _tools

    def convert(job):
        flags = ["-f", "ONNX", "--modelFile", job["files"][0], "--MNNModel", "model.mnn", "--bizCode", "test"]
        _tools.mnnconvert(["mnnconvert", *flags])
        return made("model.mnn")

    return convert


def ncnn():
    pnnx = os.path.join(find_spec("pnnx").submodule_search_locations[0], "pnnx")

    def convert(job):
        os.symlink(job["files"][0], "model.onnx")
        subprocess.run([pnnx, "model.onnx", "fp16=0", *job["flags"]], timeout=120)
        result = made("model.ncnn.param", "model.ncnn.bin")
        # Only the example program that pnnx writes says which axis of an input is its batch, and 233 stands for none.
        with open("model_ncnn.py") as example:
            axes = re.findall(r'ex\.input\("in\d+", .*batch_index=(\d+)', example.read())
        if set(axes) - {"0", "233"}:
            raise RuntimeError("An input's batch is not its first axis")
        return {**result, "hasBatch": [axis == "0" for axis in axes]}

    return convert


def openvino():
    import openvino

    def convert(job):
        openvino.save_model(openvino.Core().read_model(job["files"][0]), "model.xml", compress_to_fp16=False)
        return made("model.xml", "model.bin")

    return convert


def paddle():
    import paddle_program

    return lambda job: made(*paddle_program.save(job["graph"], job["form"]))


def paddle_lite():
    from paddlelite.lite import Opt

    def convert(job):
        open("no-weights", "w").close()
        opt = Opt()
        opt.set_model_file(job["files"][0])
        opt.set_param_file([*job["files"], "no-weights"][1])
        opt.set_valid_places("x86")
        opt.set_model_type("naive_buffer")
        opt.set_optimize_out("model")
        opt.run()
        return made("model.nb")

    return convert


def mindspore():
    import mindspore_lite as lite

    def convert(job):
        converter = lite.Converter()
        converter.save_type = lite.ModelType.MINDIR_LITE
        converter.input_format = lite.Format.NCHW
        converter.convert(lite.FmkType.ONNX, job["files"][0], "model")
        return made("model.ms")

    return convert


CONVERTERS = [mnn, ncnn, openvino, paddle, paddle_lite, mindspore]
serve({converter.__name__.replace("_", "-"): converter for converter in CONVERTERS})
