// Starts a copy of itself, which prints its id. Both then wait to be stopped.
import { spawn } from "node:child_process";

const flags = process.versions.deno ? ["run", "--allow-all"] : [];
if (process.argv[2] === "child") console.log(process.pid);
else spawn(process.execPath, [...flags, import.meta.filename, "child"], { stdio: "inherit" });
setTimeout(() => {}, 120_000);
