// The rows of the conformance suite. Each folder of test/api/backends/ has a rows.ts, which exports its own `ROWS`.
//
// A row is a vendor's library, and the two test networks in its format (see fixtures/convert_fixtures.py):
//   backend          the backend's name. With `isNamed` the config names it too, as another vendor's format needs
//   library          the asset that has another library than the installed one
//   plugin           the asset that has the plugin which its config names
//   double           a function that gives the path of a TEST DOUBLE's library
//   config           any other options
//   files            the `branches` network. `names` has its ports' names, where the converter changes them
//   fork             the other network, which only a library's first format needs. If it does not take every shape,
//                    it has one `fixedShape` or a list of `shapes`
//   answers          the suffix of other reference outputs than ONNX Runtime's. An output may be off by `tolerance`, and
//                    by `steps` of its quantisation
//   accelerator      where it runs, if not on the CPU. `lacks` is one that it must refuse, if not the DSP
//   precisions       by lower precision, true if it must be accepted here, or "unknown" if the processor's flags do not
//                    tell. Any other must be refused
//   loads            the turns of the leak check, if it is slow to load. `leaksBytes` is what the vendor loses in each,
//                    and `threadBytes` what it may keep in all
//
// These are true where they hold:
//   checksShapes     the network can be resized, and shapes that disagree are refused
//   declaresNhwc     the file is NHWC, and the caller has to say so
//   hasNoShapes      the file gives no shapes. With `hasUnknownBatch`, it does not say whether its batch is fixed
//   hasRawWeights    any second file has no form, so that other bytes which are enough cannot be told from it
//   isFragile        the model runs in a service by default
//   needsOwnProcess  the library cannot be loaded beside the backend's other one
//   refusesThreads   `threads` is refused. `delegates` is refused unless the row `takesDelegates`
//   sharesMemory     an aligned input is not copied. With `sharesAnyArray`, no input is
//   sharesWeights    a manager's instances have one copy of the weights
import { assets, BACKENDS } from "../support/assets.ts";

const folders = await Promise.all(BACKENDS.map((backend) => import(`../api/backends/${backend}/rows.ts`)));

export const ROWS = Object.assign({}, ...folders.map(({ ROWS }) => ROWS));

/** A folder's `PLUGIN_ROWS` run a vendor's plugin inside its backend. Only conformance.test.ts has those too. */
export const ALL_ROWS = Object.assign({}, ROWS, ...folders.map(({ PLUGIN_ROWS }) => PLUGIN_ROWS));

/** Gives each backend's first row. Its other versions and formats differ only inside the backend. */
export const FIRST_ROWS = Object.fromEntries(
  Object.entries(ROWS).filter(
    ([, { backend }], at, rows) => rows.findIndex(([, other]) => other.backend === backend) === at,
  ),
);

/** A double needs only ONNX Runtime, which every test may take for granted. */
export const needsOf = ({ backend, library, plugin, double }) => (double ? [] : [plugin ?? library ?? backend]);

/** Unless the row is for another format's file, the backend is left to be chosen. */
export const configOf = ({ backend, isNamed, library, double, config }, more) => ({
  backend: isNamed ? backend : undefined,
  libraryPath: double?.() ?? assets[library],
  ...config,
  ...more,
});

/** A leak, a clash between vendors or a crash at exit shows only where the vendor's library is in this process. */
export const inThisProcess = (row) =>
  row.isFragile ? { ...row, config: { implementation: "local", ...row.config } } : row;
