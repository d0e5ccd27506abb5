"""onnxruntime-genai as a contender of apart.ts: it reads a prompt, and then writes a token at each call.

usage: genai.py FOLDER JOB   where FOLDER has genai_config.json, and JOB is that of measure-decoding.ts
"""

import json
import os
import sys
import time

os.environ["ORTGENAI_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime_genai as genai

job = json.loads(sys.argv[2])
model = genai.Model(sys.argv[1])
parameters = genai.GeneratorParams(model)
# Its cache is allocated whole, so it gets no more room than the text needs.
parameters.set_search_options(do_sample=False, max_length=len(job["prompt"]) + job["tokens"] + 1)
generator = genai.Generator(model, parameters)
written = []


def write():
    generator.generate_next_token()
    written.append(int(generator.get_next_tokens()[0]))


def reply(values):
    print("RESULT", json.dumps(values), flush=True)


generator.append_tokens(job["prompt"])
write()
reply([os.getpid()])
for request in sys.stdin:
    if request.strip() == "answer":
        reply(written)
        continue
    start = time.perf_counter()
    for _ in range(int(request)):
        write()
    reply([(time.perf_counter() - start) * 1000, time.process_time() * 1000])
