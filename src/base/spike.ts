/**
 * Memory that was taken for a spike of work goes back after a whole period without such work, and so within two
 * periods. A test may shorten the period.
 */
export const SPIKE = { periodMs: 3000 };

/** A smaller spike of tensors is not worth a collection. */
export const LEAST_COLLECTED_BYTES: number = 48 * 1024 * 1024;
