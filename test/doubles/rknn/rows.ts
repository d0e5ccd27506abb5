export const RKNN_ROWS = {};
