// The TEST DOUBLE of OpenHarmony's NNRt, and its offline models. nnrt.h lists its settings and counts.
import { doubleLibrary } from "../kit.ts";

export const nnrtDouble = () => doubleLibrary("nnrt", "libneural_network_runtime.so");

export const NNRT_ROWS = {};
