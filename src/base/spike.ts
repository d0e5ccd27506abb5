/**
 * Memory that was taken for a spike of work goes back after a whole period without such work, and so within two
 * periods. A test may shorten the period.
 */
export const SPIKE = { periodMs: 3000 };
