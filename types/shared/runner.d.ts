// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { BackendOptions, Accelerator } from './arrays.js';
import { Placement } from './runner2.js';

/** Where a model runs on this machine. */
interface NativePlacement extends Omit<Placement, "url"> {
    readonly backend: keyof BackendOptions;
    readonly accelerator: Accelerator;
}

export type { NativePlacement };
