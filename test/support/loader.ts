/** In this environment, the system's loader finds the folder's libraries by their names. */
export const withLibrariesIn = (folder) => ({
  [process.platform === "darwin" ? "DYLD_LIBRARY_PATH" : "LD_LIBRARY_PATH"]: folder,
});
