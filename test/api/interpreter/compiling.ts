// A stand-in for a vendor that compiles: the real ONNX Runtime, whose optimised model is what it keeps.
import { join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";

const BASIC = backendNamed("onnx").checkOptions({ optimization: "basic" }).pairs;

/** `vendor.folder` is the latest load's. A test may set `dependsOn`, `refuses` to fail a load from an entry, and `saveAs`. */
export async function withCompiler(action) {
  const [backend, vendor] = [
    backendNamed("onnx"),
    { folder: undefined, dependsOn: [], refuses: false, saveAs: "compiled.onnx" },
  ];
  const cacheFor = ({ options }) => ({
    dependsOn: vendor.dependsOn,
    use(folder, files) {
      vendor.folder = folder;
      if (files.length === 0) return { options: [...options, ["optimized_model", join(folder, vendor.saveAs)]] };
      return { options: vendor.refuses ? [...options, ["custom-ops", folder]] : options, model: "compiled.onnx" };
    },
  });
  const { plan } = backend;
  backend.plan = (settings) => {
    // At its highest level it warns that the result suits only this processor.
    const made = plan({ ...settings, options: { pairs: [...(settings.options.pairs ?? []), ...BASIC] } });
    return { ...made, attempts: made.attempts.map((attempt) => ({ ...attempt, cache: cacheFor(attempt) })) };
  };
  try {
    return await action(vendor);
  } finally {
    backend.plan = plan;
  }
}
