// What each provider's own file says: how to ask that provider for an accelerator, a precision and a cache.
import type { Accelerator, LoadSettings, Pairs, Precision } from "../../descriptor.ts";
import type { pairsOf } from "../../planning.ts";
import type { Provider } from "./list.ts";

/** Options by the vendor's own names. One that is undefined or false is left out. */
export type VendorOptions = Parameters<typeof pairsOf>[0];

export interface Wish extends Provider {
  /** The provider can drive this. Its own options may still choose another. */
  readonly accelerator: Accelerator;
  readonly precision: Precision | undefined;
  /** This is N in ONNX Runtime 1.N. */
  readonly release: number;
  readonly settings: LoadSettings<unknown>;
}

export interface Setup {
  /** Its options have chosen this, whatever was wished. */
  readonly accelerator?: Accelerator | undefined;
  /** It can compute in these. They are all that its options are right for, besides float32. */
  readonly lower?: readonly Precision[];
  /** The provider's own options win over these. */
  readonly defaults?: VendorOptions;
  /** These win over the provider's own options. */
  readonly overrides?: VendorOptions;
  /** Its exported function takes this, in place of all options. Some providers, in some releases, have no other. */
  readonly argument?: number | undefined;
  /** These libraries are loaded first, in order. */
  readonly needs?: readonly string[];
  /** A plugin's device may be of these kinds, the most wanted first. By default it is of the accelerator's. */
  readonly deviceKinds?: readonly Accelerator[];
  readonly environment?: Readonly<Record<string, string>> | undefined;
  /** It keeps what it compiles as a context model, or else by the options that this gives for a folder. */
  readonly cache?: "context" | ((folder: string) => VendorOptions) | undefined;
}

/** It throws for what the provider cannot do. */
export type SetUp = (wish: Wish) => Setup;

/** A provider that is ready for shim/backends/onnx/providers.c. */
export interface Ready extends Provider, Pick<Setup, "environment" | "cache"> {
  readonly accelerator: Accelerator;
  /** `more` adds to the vendor's options. */
  pairs(more?: VendorOptions): Pairs;
}
