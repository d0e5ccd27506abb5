// Reads from an install's ELF files what they need of a Linux machine. A wheel's tag can claim less.
import { fs, path } from "../../base/builtins.ts";
import { readAt } from "../../base/pieces.ts";
import { filesIn } from "./checksums.ts";

/** These are the newest versions of the system's symbols that any file asks for. */
export interface SystemNeeds {
  readonly glibc: string;
  /** This is libstdc++'s, such as "3.4.30". */
  readonly glibcxx?: string;
}

const SECTION_BYTES = 64;
const VERSIONS_NEEDED = 0x6ffffffe;

/** A DSP's libraries are 32-bit ELF files, which the system never loads. */
function versionsNeededBy(descriptor: number): string[] {
  const read = (position: number | bigint, length: number | bigint) => {
    const bytes = Buffer.alloc(Number(length));
    readAt(descriptor, bytes, Number(position));
    return bytes;
  };
  if (fs().fstatSync(descriptor).size < SECTION_BYTES) return [];
  const header = read(0, 64);
  if (header.toString("latin1", 0, 6) !== "\x7fELF\x02\x01") return [];
  const sections = Array.from({ length: header.readUInt16LE(60) }, (_, index) =>
    read(Number(header.readBigUInt64LE(40)) + index * SECTION_BYTES, SECTION_BYTES),
  );
  const section = sections.find((each) => each.readUInt32LE(4) === VERSIONS_NEEDED);
  if (!section) return [];
  const [table, strings] = [section, sections[section.readUInt32LE(40)]].map((each) =>
    read(each.readBigUInt64LE(24), each.readBigUInt64LE(32)),
  );

  // The table is a chain of libraries, each with a chain of versions. Every link is relative.
  const versions: string[] = [];
  for (let library = 0, left = section.readUInt32LE(44); left > 0; left--) {
    let version = library + table.readUInt32LE(library + 8);
    for (let count = table.readUInt16LE(library + 2); count > 0; count--) {
      const name = table.readUInt32LE(version + 8);
      versions.push(strings.toString("latin1", name, strings.indexOf(0, name)));
      version += table.readUInt32LE(version + 12);
    }
    library += table.readUInt32LE(library + 12);
  }
  return versions;
}

const compareVersions = (a: string, b: string) => a.localeCompare(b, "en", { numeric: true });

/** It gives undefined for a folder in which nothing uses glibc. */
export function systemNeedsOf(folder: string): SystemNeeds | undefined {
  const versions = filesIn(folder).flatMap((name) => {
    const descriptor = fs().openSync(path().join(folder, name), "r");
    try {
      return versionsNeededBy(descriptor);
    } finally {
      fs().closeSync(descriptor);
    }
  });
  const [glibc, glibcxx] = [/^GLIBC_([\d.]+)$/, /^GLIBCXX_([\d.]+)$/].map((pattern) =>
    versions
      .flatMap((version) => pattern.exec(version)?.[1] ?? [])
      .sort(compareVersions)
      .at(-1),
  );
  return glibc ? { glibc, glibcxx } : undefined;
}

export function checkGlibc(needs: SystemNeeds | undefined, glibc: string): void {
  if (needs && compareVersions(needs.glibc, glibc) > 0)
    throw new Error(`it needs glibc ${needs.glibc}, and that machine has ${glibc}`);
}

/** Follows "it needs". Many boards are still on these systems. */
export function describeNeeds({ glibc, glibcxx }: SystemNeeds): string {
  const libraries = `glibc ${glibc} or later${glibcxx ? `, and a libstdc++ with GLIBCXX_${glibcxx}` : ""}`;
  if (compareVersions(glibc, "2.31") <= 0) return libraries;
  return `${libraries}, so it will not load on Debian 11, Ubuntu 20.04 or JetPack 5, which have glibc 2.31`;
}
