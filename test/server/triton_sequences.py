"""Uses the sequences of the server at argv[1] through NVIDIA's client. Its model "sums" gives minus the total of x."""

import sys
import time
import unittest

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

client = triton.InferenceServerClient(sys.argv[1])
idle_seconds = float(sys.argv[2])
check = unittest.TestCase()


def add(x, sequence_id=0, start=False, end=False):
    feed = triton.InferInput("x", [1], "FP32").set_data_from_numpy(np.array([x], dtype=np.float32))
    result = client.infer("sums", [feed], sequence_id=sequence_id, sequence_start=start, sequence_end=end)
    return -result.as_numpy("y")[0]


def refused(status, words, call):
    with check.assertRaises(InferenceServerException) as caught:
        call()
    check.assertEqual(caught.exception.status(), status)
    check.assertIn(words, caught.exception.message())


check.assertIn("sequence", client.get_server_metadata()["extensions"])
check.assertEqual([port["name"] for port in client.get_model_metadata("sums")["inputs"]], ["x"])

# The last two differ only beyond the 53 bits of a double.
ids = [1, "one", 2**64 - 1, 2**64 - 2]
for turn in [1, 2, 3]:
    totals = [add(x, id, start=turn == 1, end=turn == 3) for x, id in enumerate(ids, 1)]
    check.assertEqual(totals, [turn * x for x in [1, 2, 3, 4]])
    check.assertEqual(add(5), 5)
refused("409", "is not open", lambda: add(1, 1))

check.assertEqual([add(1, 7, start=True), add(1, 7), add(1, 7, start=True)], [1, 2, 1])
for id in [8, 9, 10]:
    add(1, id, start=True)
refused("413", "maxSequences", lambda: add(1, 11, start=True))
time.sleep(idle_seconds + 0.5)
refused("409", "maxSequenceIdleTime", lambda: add(1, 7))
check.assertEqual(add(1, 7, start=True, end=True), 1)
print("done")
