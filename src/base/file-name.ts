/** A model's own text as part of a file's name: it never chooses a folder or hides the file. */
export function fileStemOf(name: string): string {
  return [...name.replace(/[^\p{L}\p{N}_.-]|^\./gu, "_")].slice(0, 50).join("");
}
