// Each provider's setup, by its name. The CPU has none, so a model that runs there never loads these.
import { coreml } from "./coreml.ts";
import { cuda, tensorrt, tensorrtRtx } from "./nvidia.ts";
import { openvino } from "./openvino.ts";
import { armnn, cann, dml, migraphx, nnapi, withNoOptions } from "./others.ts";
import { qnn } from "./qnn.ts";
import type { SetUp } from "./setup.ts";
import { webgpu } from "./webgpu.ts";

export const SETUPS: ReadonlyMap<string, SetUp> = new Map<string, SetUp>(
  Object.entries({
    ...{ armnn, cann, coreml, cuda, dml, migraphx, nnapi, openvino, qnn, tensorrt, webgpu },
    ...{ nvtensorrtrtx: tensorrtRtx, acl: withNoOptions, rknpu: withNoOptions, vsinpu: withNoOptions },
    vitisai: () => ({ cache: "context" }) as const,
  }),
);
