import type { Task } from "../../base/task.ts";

/** What is being installed, and for whom. */
export interface Target {
  readonly platform: string;
  /** Whether it is for this very machine, and so may be built for its CPU. */
  readonly isForHere: boolean;
  /** Whether to build GPU support, where that is a choice. */
  readonly gpu: boolean;
}

export interface Job extends Target {
  /** An empty folder for the result, which must work wherever it is moved to. */
  readonly folder: string;
  /** An empty folder for anything else. */
  readonly scratch: string;
  readonly announce: (message: string) => void;
  /** Whether a package client may draw its progress on stderr. */
  readonly showsProgress: boolean;
  readonly signal: AbortSignal | undefined;
}

export interface Package {
  readonly name: string;
  readonly version: string;
  readonly licence: string;
}

/** How to get a vendor's library from its makers' package, which is pinned by version and SHA-256. */
export interface Recipe extends Package {
  readonly platforms: readonly string[];
  /** It follows the target's `gpu`. */
  readonly canBuildGpu?: boolean;
  /** It is followed only when a GPU is asked for. */
  readonly isForGpu?: boolean;
  /** The other packages that it fetches. */
  companionsFor?(target: Target): readonly Package[];
  /** Tells builds of one version apart, in their folders' names. */
  variant?(target: Target): string;
  /** Throws, naming every tool that is missing. It runs before anything is downloaded. */
  checkTools?(target: Target): Task<void>;
  make(job: Job): Task<void>;
}
