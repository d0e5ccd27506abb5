"""Uses the server at argv[1] through NVIDIA's client, and prints how many inferences it checked."""

import sys
import unittest
from urllib.request import Request, urlopen

import numpy as np
import tritonclient.http as triton
from google.protobuf import json_format
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.grpc import model_config_pb2
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, token, odd_version = sys.argv[1:]
client = triton.InferenceServerClient(address, concurrency=8)
check = unittest.TestCase()
checked = 0


def auth():
    """A new one for each call, since the client leaves that call's own headers in it."""
    return {"Authorization": f"Bearer {token}"}


def feed(name, array, binary=True):
    datatype = np_to_triton_dtype(array.dtype)
    return triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary_data=binary)


def same(got, wanted):
    global checked
    if wanted.dtype == object:
        got = np.array([text if isinstance(text, bytes) else text.encode() for text in got.flat], dtype=object).reshape(got.shape)
    check.assertEqual(got.shape, wanted.shape)
    np.testing.assert_array_equal(got, wanted, strict=wanted.size > 0)
    checked += 1


def refused(status, words, call):
    with check.assertRaises(InferenceServerException) as caught:
        call()
    check.assertEqual(caught.exception.status(), status)
    check.assertIn(words, caught.exception.message())


check.assertTrue(client.is_server_live() and client.is_server_ready())
check.assertTrue(client.is_model_ready("pair", "7", headers=auth()))
check.assertFalse(client.is_model_ready("pair", "8", headers=auth()))
check.assertIn("binary_tensor_data", client.get_server_metadata(headers=auth())["extensions"])
metadata = client.get_model_metadata("pair", headers=auth())
check.assertEqual(metadata["inputs"][0], {"name": "a", "datatype": "FP32", "shape": [-1, 2]})
check.assertEqual(client.get_model_metadata("modèle", headers=auth())["name"], "modèle")

config = client.get_model_config("pair", "7", headers=auth())
json_format.ParseDict(config, model_config_pb2.ModelConfig())
check.assertEqual([config["max_batch_size"], config["input"][0]["dims"], config["output"][1]["data_type"]], [8, [2], "TYPE_FP32"])
check.assertEqual(client.get_model_config("string", headers=auth())["input"][0]["data_type"], "TYPE_STRING")
check.assertIn({"name": "pair", "version": "7", "state": "READY", "reason": ""}, client.get_model_repository_index(headers=auth()))

top = [triton.InferRequestedOutput("sum", class_count=1)]
rows = np.array([[1, 5], [7.5, 2]], dtype=np.float32)
classes = client.infer("pair", [feed("a", rows), feed("b", rows)], outputs=top, headers=auth()).as_numpy("sum")
check.assertEqual(classes.tolist(), [[b"10:1"], [b"15:0"]])

# These answers are long, and so are sent in pieces.
long = np.arange(200_000, dtype=np.int32)
for binary in [True, False]:
    wanted = [triton.InferRequestedOutput("y", binary_data=binary)]
    same(client.infer("int32", [feed("x", long, binary)], outputs=wanted, headers=auth()).as_numpy("y"), long)

samples = {"bool": np.array([True, False, True]), "string": np.array([b"", "é\0😀".encode(), b'"\\'], dtype=object)}
for name in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
    limits = np.iinfo(name)
    samples[name] = np.array([limits.min, limits.max, limits.max - 2], dtype=name)
for name in ["float16", "float32", "float64"]:
    limits = np.finfo(name)
    samples[name] = np.array([0.1, limits.max, limits.smallest_subnormal, np.nan, np.inf, -np.inf], dtype=name)

for name, values in samples.items():
    for array in [values, np.stack([values, values[::-1]]), values[:0], values[1:2].reshape([])]:
        for binary_in in [True, False]:
            for binary_out in [True, False]:
                wanted = [triton.InferRequestedOutput("y", binary_data=binary_out)]
                same(client.infer(name, [feed("x", array, binary_in)], outputs=wanted, headers=auth()).as_numpy("y"), array)

a, b = np.arange(6000, dtype=np.float32).reshape(-1, 2), np.ones((3000, 2), dtype=np.float32)
for algorithm in [None, "gzip", "deflate"]:
    result = client.infer(
        "pair",
        [feed("b", b), feed("a", a, binary=False)],
        model_version="7",
        outputs=[triton.InferRequestedOutput("difference", binary_data=False), triton.InferRequestedOutput("sum")],
        request_id="mine",
        priority=2,
        timeout=60_000_000,
        request_compression_algorithm=algorithm,
        response_compression_algorithm=algorithm,
        headers=auth(),
    )
    check.assertEqual([result.get_response()[key] for key in ["id", "model_name", "model_version"]], ["mine", "pair", "7"])
    same(result.as_numpy("sum"), a + b)
    same(result.as_numpy("difference"), a - b)

pending = [client.async_infer("pair", [feed("a", a[at : at + 1]), feed("b", b[:1])], headers=auth()) for at in range(24)]
for at, request in enumerate(pending):
    same(request.get_result().as_numpy("sum"), a[at : at + 1] + 1)

refused("401", "Bearer", lambda: client.get_model_metadata("pair"))
refused("404", "no model", lambda: client.infer("absent", [], headers=auth()))
refused("400", '"b" is missing', lambda: client.infer("pair", [feed("a", a)], headers=auth()))
shared = triton.InferRequestedOutput("sum")
shared.set_shared_memory("region", 8)
refused("400", "shared_memory", lambda: client.infer("pair", [feed("a", a), feed("b", b)], outputs=[shared], headers=auth()))
refused("404", "no POST", lambda: client.load_model("pair", headers=auth()))

text = urlopen(Request(f"http://{address}/metrics", headers=auth())).read().decode()
metrics = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
check.assertIn(odd_version, [labels.get("version") for _, labels, *_ in metrics])
completed = {"model": "pair", "outcome": "completed"}
check.assertEqual([sample.value for sample in metrics if sample.labels == completed], [28])
print(checked)
