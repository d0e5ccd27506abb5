// These are the constants of shim/remote/protocol.h.

export const FUSED_RUN = 1;

export const SET_ENVIRONMENT = 16;
export const ADD_OPTION = 17;
export const ADD_FILE = 18;
export const DROP_REGION = 20;
export const SET_SLOT_TABLE = 21;
/** Plus any Operation up to CLOSE, it is the request for that. */
export const REQUEST_INIT = 32;
export const GET_MODEL_INFO = 36;
export const SET_INPUT = 37;
export const INVOKE = 38;
export const GET_OUTPUT = 39;
export const REQUEST_CONTROL = 40;
export const REQUEST_READ_KEPT = 41;
