import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { makeScratch } from "../../src/base/scratch.ts";
import { folderWith } from "../support/process.ts";
import { test } from "../support/test.ts";

test("a new scratch folder clears those of dead processes, and keeps those that may be in use", () => {
  const parent = folderWith();
  const live = basename(makeScratch(parent));
  const dead = spawnSync(process.execPath, ["--version"]).pid;
  function plant(name, hoursOld, hoursOldInside = hoursOld) {
    const timeOf = (hours) => new Date(Date.now() - hours * 3_600_000);
    mkdirSync(join(parent, name));
    writeFileSync(join(parent, name, "file"), "");
    utimesSync(join(parent, name, "file"), timeOf(hoursOldInside), timeOf(hoursOldInside));
    utimesSync(join(parent, name), timeOf(hoursOld), timeOf(hoursOld));
    return name;
  }
  const here = (pid, suffix) => live.replace(/-\d+-\w+$/, `-${pid}-${suffix}`);
  const elsewhere = (suffix) => `.tenon-partial-0123456789ab-${dead}-${suffix}`;
  plant(here(dead, "killed"), 0);
  plant(here(process.pid, "reused"), 25);
  plant(elsewhere("silent"), 2);
  const kept = [live, plant(here(process.pid, "paused"), 2), plant(elsewhere("active"), 2, 0), plant(".another", 99)];
  kept.push(basename(makeScratch(parent)));
  assert.deepEqual(readdirSync(parent).sort(), kept.sort());
});
