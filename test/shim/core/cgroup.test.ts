// The CPU quota, read from made-up control groups.
import assert from "node:assert/strict";
import { join } from "node:path";
import { cString, host } from "../../../src/ffi/shim.ts";
import { compileLibrary, compileText } from "../../support/compiler.ts";
import { folderWith, root, runProgram } from "../../support/process.ts";
import { testOnLinux } from "../../support/remote.ts";
import { test } from "../../support/test.ts";

const NONE = Number.POSITIVE_INFINITY;
const mount2 = (top = "/", folder = "/cg") =>
  `30 25 0:26 ${top} ${folder} rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n`;
const mount1 = (controllers, top = "/") => `31 25 0:27 ${top} /${controllers} rw - cgroup cgroup rw,${controllers}\n`;
const quota1 = (folder, quota, period = 100000) => ({
  [`${folder}/cpu.cfs_quota_us`]: `${quota}\n`,
  [`${folder}/cpu.cfs_period_us`]: `${period}\n`,
});
const HALF = "50000 100000\n";

/** Each case has the quota, the process's mounts, its groups and the groups' files. */
const CASES = {
  "version 2, in a namespace": [1.5, mount2(), "0::/\n", { "cg/cpu.max": "150000 100000\n" }],
  "version 2, with no quota": [NONE, mount2(), "0::/\n", { "cg/cpu.max": "max 100000\n" }],
  "a parent is stricter": [
    2,
    mount2(),
    "0::/pods/pod/box\n",
    {
      "cg/pods/cpu.max": "max 100000",
      "cg/pods/pod/cpu.max": "20000 10000",
      "cg/pods/pod/box/cpu.max": "800000 100000",
    },
  ],
  "a child is stricter": [0.5, mount2(), "0::/a/b", { "cg/a/cpu.max": "300000 100000", "cg/a/b/cpu.max": HALF }],
  "only the top has the file": [0.5, mount2(), "0::/a/b\n", { "cg/cpu.max": HALF }],
  "a sibling's does not count": [NONE, mount2(), "0::/a\n", { "cg/ab/cpu.max": HALF, "cg/a/b/cpu.max": HALF }],
  "nothing above the mount counts": [NONE, mount2("/", "/sys/cg"), "0::/\n", { "sys/cpu.max": HALF }],
  "a group outside the namespace": [NONE, mount2(), "0::/../a\n", { "a/cpu.max": HALF, "cg/cpu.max": HALF }],
  "a mount of another group": [NONE, mount2("/box"), "0::/boxes\n", { "cg/cpu.max": HALF, "cges/cpu.max": HALF }],
  "escapes, and a colon": [0.5, mount2("/a\\134x2d", "/c\\040g"), "0::/a\\x2d/b:c\n", { "c g/b:c/cpu.max": HALF }],
  "version 1, mounted at the container's group": [
    2.5,
    mount1("cpuset", "/docker/1") + mount1("cpu,cpuacct", "/docker/1"),
    "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n",
    { ...quota1("cpuset", 1000), ...quota1("cpu,cpuacct", 250000) },
  ],
  "version 1, with no quota": [NONE, mount1("cpu"), "1:cpu:/\n", quota1("cpu", -1)],
  "version 1, nested": [3, mount1("cpu"), "1:cpu:/a/b\n", { ...quota1("cpu/a", 150, 50), ...quota1("cpu/a/b", -1) }],
  "both versions": [4, mount2() + mount1("cpu"), "1:cpu:/a\n0::/b\n", quota1("cpu/a", 400000)],
  "after a very long line": [
    0.5,
    `1 0 0:1 / / rw - overlay overlay lowerdir=${"/layer:".repeat(3000)}\n${mount2()}`,
    "0::/\n",
    { "cg/cpu.max": HALF },
  ],
  "a period of zero": [NONE, mount2(), "0::/\n", { "cg/cpu.max": "50000 0\n" }],
  "an empty file": [NONE, mount2(), "0::/\n", { "cg/cpu.max": "" }],
  "lines that are cut short": [NONE, "1 2 - cgroup2 a b\n - cgroup \n\n", "0\n:\n", { "cg/cpu.max": HALF }],
};

test("the CPU quota is the strictest of a process's groups and their ancestors, in either version", () => {
  const { cgroup_cpu_quota } = host().open(compileLibrary(join(root, "shim/core/posix/cgroup.c")), {
    cgroup_cpu_quota: { parameters: ["buffer"], result: "f64" },
  });
  assert.equal(cgroup_cpu_quota(cString(folderWith())), NONE);
  for (const [title, [quota, mounts, groups, files]] of Object.entries(CASES)) {
    const folder = folderWith({ "proc/self/mountinfo": mounts, "proc/self/cgroup": groups, ...files });
    assert.equal(cgroup_cpu_quota(cString(folder)), quota, title);
  }
});

test("the limit on threads is read in the same way", () => {
  const { cgroup_thread_limit } = host().open(compileLibrary(join(root, "shim/core/posix/cgroup.c")), {
    cgroup_thread_limit: { parameters: ["buffer"], result: "f64" },
  });
  const limitOf = (mounts, groups, files) =>
    cgroup_thread_limit(cString(folderWith({ "proc/self/mountinfo": mounts, "proc/self/cgroup": groups, ...files })));
  assert.equal(limitOf(mount2(), "0::/a\n", { "cg/pids.max": "40\n", "cg/a/pids.max": "max\n" }), 40);
  assert.equal(limitOf(mount1("pids"), "8:pids:/a\n", { "pids/a/pids.max": "30\n" }), 30);
  assert.equal(limitOf(mount2(), "0::/\n", { "cg/pids.max": "max\n" }), NONE);
});

testOnLinux("under a quota of less than two processors, a model starts no pool", async () => {
  const groups = folderWith({ "cpu.max": "190000 100000\n" });
  const proc = folderWith({ mountinfo: mount2("/", groups), cgroup: "0::/\n" });
  const redirection = compileText(`
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <string.h>
    void *fopen(const char *path, const char *mode) {
      if (!strcmp(path, "/proc/self/mountinfo")) path = "${proc}/mountinfo";
      if (!strcmp(path, "/proc/self/cgroup")) path = "${proc}/cgroup";
      return ((void *(*)(const char *, const char *))dlsym(RTLD_NEXT, "fopen"))(path, mode);
    }`);
  const env = { LD_PRELOAD: redirection };
  assert.equal(await runProgram("test/api/interpreter/threads.program.ts", [], { env }), "thread_pool_size: 1");
});
