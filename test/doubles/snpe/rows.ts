export const SNPE_ROWS = {};
