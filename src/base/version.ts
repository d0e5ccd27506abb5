/** Tenon's version. */
export const version: string = "0.1.0";
