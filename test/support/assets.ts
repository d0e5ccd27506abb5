// What the tests need from outside the project. `npm test` fetches each if it can; a test is skipped without it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cacheFolder, platformName } from "../../src/base/places.ts";

export const assetFolder = (name) => join(cacheFolder(), "test-assets", `${name}-${platformName()}`);

const NODE_CASES = "usr/share/libonnx-testdata/data/node";
const libraries = (name) =>
  join(assetFolder(name), `node_modules/onnxruntime-node/bin/napi-v3/${process.platform}/${process.arch}`);
const model = (name) => join(cacheFolder(), "models", name);

export const assets = {
  nodeCases: existsSync(`/${NODE_CASES}`) ? `/${NODE_CASES}` : join(assetFolder("libonnx-testdata"), NODE_CASES),
  header: join(assetFolder("onnxruntime-cpp"), "include/onnxruntime/core/session/onnxruntime_c_api.h"),
  oldestOnnx: libraries("onnxruntime-1.17.0"),
  tooOldOnnx: libraries("onnxruntime-1.16.3"),
  resnet: model("timm/resnet18.a1_in1k/resnet18.onnx"),
  labels: model("microsoft/resnet-50/config.json"),
  miniLm: model("Xenova/all-MiniLM-L6-v2/onnx/model.onnx"),
};

/** A test that is skipped, with the reason in its name, unless `reason` is falsy. */
export function testUnless(reason, name, body) {
  test(reason ? `${name} (${reason})` : name, { skip: Boolean(reason) }, body);
}

export function testWith(needed, name, body) {
  const missing = needed.filter((asset) => !existsSync(assets[asset]));
  testUnless(missing.length > 0 && `needs ${missing.join(", ")}`, name, body);
}
