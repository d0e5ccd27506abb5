import { log } from "../../src/mod.ts";

/** What is logged at `level` or above during `action`, which also gets the list as it grows. */
export async function recorded(level, action) {
  const records = [];
  log.level = level;
  log.toCallback((record) => records.push(record));
  try {
    await action(records);
  } finally {
    log.level = "warning";
    log.toStderr();
  }
  return records;
}
