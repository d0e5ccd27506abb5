// These are the functions of shim/tenon.h, which documents them. Each host's adapter binds this one table.

export type ParameterType = "i32" | "f64" | "buffer";

export interface Signature {
  readonly parameters: readonly ParameterType[];
  readonly result: "i32" | "f64";
}

export type SymbolTable = Readonly<Record<string, Signature>>;

export const SYMBOLS = {
  tenon_abi: { parameters: [], result: "i32" },
  tenon_online_cpus: { parameters: [], result: "i32" },
  tenon_usable_cpus: { parameters: [], result: "i32" },
  tenon_read_cpu_info: { parameters: ["buffer" /* text, out */, "i32" /* capacity */], result: "i32" },
  tenon_set_environment: { parameters: ["buffer" /* name */, "buffer" /* value */], result: "i32" },
  tenon_connected_ports: { parameters: ["buffer" /* 8192 bytes, out */], result: "i32" },
  tenon_live_sessions: { parameters: [], result: "i32" },
  tenon_allocated_bytes: { parameters: [], result: "f64" },
  tenon_trim_heap: { parameters: [], result: "i32" },
  tenon_prefer_huge_pages: { parameters: ["f64" /* address */, "f64" /* size */], result: "i32" },
  tenon_live_blocks: { parameters: [], result: "i32" },
  tenon_read_reply: { parameters: ["buffer" /* text, out */, "i32" /* capacity */], result: "i32" },
  tenon_read_logs: { parameters: ["buffer" /* text, out */, "i32" /* capacity */], result: "i32" },
  tenon_wake_open: { parameters: ["buffer" /* int32[2], out */], result: "i32" },
  tenon_block_create: { parameters: ["f64" /* size */, "i32" /* sharing */], result: "i32" },
  tenon_block_mirror: { parameters: ["f64" /* address */, "f64" /* mirror */, "f64" /* size */], result: "i32" },
  tenon_block_address: { parameters: ["i32" /* block */], result: "f64" },
  tenon_block_write: { parameters: ["i32" /* block */, "f64" /* offset */, "buffer", "f64" /* size */], result: "i32" },
  tenon_block_discard: { parameters: ["i32" /* block */, "f64" /* offset */, "f64" /* size */], result: "i32" },
  tenon_block_expose: { parameters: ["i32" /* block */], result: "i32" },
  tenon_block_release: { parameters: ["i32" /* block */, "i32" /* reusable */], result: "i32" },
  tenon_session_create: { parameters: [], result: "i32" },
  tenon_session_add_option: { parameters: ["i32", "buffer" /* key */, "buffer" /* value */], result: "i32" },
  tenon_session_add_file: {
    parameters: ["i32", "buffer" /* name */, "buffer" /* path */, "i32" /* block */, "f64" /* size */],
    result: "i32",
  },
  tenon_session_set_slot_table: { parameters: ["i32", "i32" /* graph */, "i32" /* block */], result: "i32" },
  tenon_session_release: { parameters: ["i32"], result: "i32" },
  tenon_call: { parameters: ["i32", "i32" /* operation */], result: "i32" },
  tenon_run: { parameters: ["i32"], result: "i32" },
  tenon_submit: { parameters: ["i32", "i32" /* operation */, "i32" /* wake fd */], result: "i32" },
  tenon_start_run: { parameters: ["i32"], result: "i32" },
  tenon_poll: { parameters: ["i32", "i32" /* wake fd */], result: "i32" },
  tenon_may_spin: { parameters: [], result: "i32" },
  tenon_finish: { parameters: ["i32", "f64" /* wait, ms */], result: "i32" },
  tenon_interrupt: { parameters: ["i32"], result: "i32" },
  tenon_read_output: { parameters: ["i32", "i32" /* index */, "f64" /* address */, "f64" /* size */], result: "i32" },
  tenon_copy_kept: { parameters: ["i32", "i32" /* number */, "f64" /* rows */, "f64", "f64" /* to */], result: "i32" },
  tenon_match_kept: { parameters: ["i32", "i32" /* number */, "i32", "f64" /* rows */, "f64"], result: "i32" },
  tenon_link_open: {
    parameters: ["buffer" /* launcher */, "buffer" /* path */, "i32" /* wake fd */, "i32" /* news fd */],
    result: "i32",
  },
  tenon_link_send: { parameters: ["i32", "i32" /* kind */, "f64", "f64", "buffer" /* texts */, "i32"], result: "i32" },
  tenon_link_share: { parameters: ["i32", "i32" /* block */], result: "i32" },
  tenon_link_request: { parameters: ["i32", "i32" /* kind */, "i32" /* index */, "i32" /* wakes */], result: "i32" },
  tenon_link_wait: { parameters: ["i32", "f64" /* wait, ms */], result: "i32" },
  tenon_link_read_output: { parameters: ["i32", "i32" /* index */, "f64" /* address */, "f64"], result: "i32" },
  tenon_link_interrupt: { parameters: ["i32"], result: "i32" },
  tenon_link_leave: { parameters: ["i32"], result: "i32" },
  tenon_link_release: { parameters: ["i32"], result: "i32" },
  tenon_service_listen: { parameters: ["buffer" /* path */], result: "i32" },
  tenon_service_become: {
    parameters: ["buffer" /* launcher */, "buffer" /* path */, "i32" /* listener */, "i32" /* slots */, "i32"],
    result: "i32",
  },
  tenon_has_simd: { parameters: [], result: "i32" },
  tenon_convert_image: {
    parameters: ["buffer" /* program */, "i32", "f64" /* frames */, "f64", "f64" /* output */, "f64"],
    result: "i32",
  },
  tenon_reorder: {
    parameters: ["i32", "f64" /* to */, "i32", "f64" /* from */, "i32", "f64", "f64", "f64", "i32"],
    result: "i32",
  },
  tenon_cast: {
    parameters: ["i32", "f64" /* to */, "i32", "f64" /* from */, "i32", "f64", "f64", "f64"],
    result: "i32",
  },
  tenon_mark_rows: {
    parameters: ["f64" /* table */, "f64", "i32", "f64", "f64", "f64" /* bar */, "buffer", "f64"],
    result: "i32",
  },
} as const satisfies SymbolTable;

type Arguments<P extends readonly ParameterType[]> = {
  -readonly [I in keyof P]: P[I] extends "buffer" ? Uint8Array : number;
};

export type Bound<T extends SymbolTable> = {
  readonly [Name in keyof T]: (...args: Arguments<T[Name]["parameters"]>) => number;
};

export type Shim = Bound<typeof SYMBOLS>;
