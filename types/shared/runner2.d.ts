// `npm run format` generates this file from src/.
import { BackendOptions, Accelerator } from './arrays.js';

/** Where a model runs. On a server, `library` is "" and `pid` is 0. */
interface Placement {
    /** On a server other than Tenon's, this is the platform that it names, and `version` is the server's. */
    readonly backend: keyof BackendOptions | (string & {});
    /** The version of the vendor's library. */
    readonly version: string;
    readonly library: string;
    /** Only a server other than Tenon's leaves it unknown. */
    readonly accelerator: Accelerator | "unknown";
    readonly pid: number;
    /** With a `cacheFolder`: whether that had the compiled model, or "unused" where the backend keeps none. */
    readonly cache?: "hit" | "miss" | "unused";
    /** The model's URL, if it is on a server. */
    readonly url?: string;
}

export type { Placement };
