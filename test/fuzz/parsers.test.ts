// Mutation fuzzing of what Tenon reads. The smallest input of each fault that it found is a test beside its parser's.

import { testOnLinux } from "../support/remote.ts";
import { test } from "../support/test.ts";
import * as boxes from "./parsers/boxes.ts";
import * as configs from "./parsers/configs.ts";
import { fuzzing } from "./parsers/fuzzer.ts";
import * as http from "./parsers/http.ts";
import * as metadata from "./parsers/metadata.ts";
import * as models from "./parsers/models.ts";
import * as onnx from "./parsers/onnx.ts";
import * as requestForms from "./parsers/request-forms.ts";
import { replies } from "./parsers/service.ts";
import * as stored from "./parsers/stored.ts";
import * as tensors from "./parsers/tensors.ts";

const TARGETS = [models, onnx, metadata, tensors, boxes, configs, stored, http, requestForms];

for (const [name, targetOf] of TARGETS.flatMap(Object.entries))
  test(`damaged input is read soundly or refused clearly: ${name}`, fuzzing(targetOf));

testOnLinux("with a test double of a service: damaged replies are read soundly or refused clearly", fuzzing(replies));
