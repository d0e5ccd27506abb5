/** How much of their usual repetitions the long tests do. `npm test` gives a quarter to all hosts but the first. */
export const EFFORT = Number(process.env.TENON_TEST_EFFORT ?? 1);

export const repeats = (usual) => Math.ceil(usual * EFFORT);

/** Fixed, so that a failure repeats. `npm run fuzz` gives each round another. */
export const SEED = Number(process.env.TENON_TEST_SEED ?? 20261225);
