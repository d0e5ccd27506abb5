export const ASCEND_ROWS = {};
