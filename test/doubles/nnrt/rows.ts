export const NNRT_ROWS = {};
