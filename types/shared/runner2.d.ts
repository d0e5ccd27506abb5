// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
import { BackendOptions, Accelerator } from './arrays.js';

/** Where a model runs. */
interface Placement {
    /** The backend's name. For a model on another maker's server, this is the platform that the server names. */
    readonly backend: keyof BackendOptions | (string & {});
    /** The version of the vendor's library, or of another maker's server. */
    readonly version: string;
    /** The vendor's library. It is "" for a model on a server. */
    readonly library: string;
    /** This is "unknown" only on another maker's server. */
    readonly accelerator: Accelerator | "unknown";
    /** The id of the process that has the model. It is 0 for a model on a server. */
    readonly pid: number;
    /** Says whether the `cacheFolder` had the compiled model. It is "unused" if the backend keeps none. */
    readonly cache?: "hit" | "miss" | "unused";
    /** The model's URL, if it is on a server. */
    readonly url?: string;
}

export type { Placement };
