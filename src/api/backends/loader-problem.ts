// This shortens what the system's loader says of a library that it cannot load.

const ABSENT_ON_LINUX = /^cannot open shared object file: No such file.*/;
/** dyld lists each place that it tried. Any other reason in that list is worth keeping. */
const ABSENT_ON_MACOS = /^dlopen\(.*?, 0x\w+\): tried: (?:'(?:(?!' \().)*' \(no such file[^)]*\)(?:, |$))+$/;

/** A library that is there, and lacks another, keeps the message that names the other. */
export function loaderProblem(message: string, library: string): string {
  const problem = message.replace(`${library}: `, "");
  return ABSENT_ON_LINUX.test(problem) || ABSENT_ON_MACOS.test(problem) ? "not found" : problem;
}
