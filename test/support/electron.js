// A TEST DOUBLE of Electron, which Node loads with --import. It has a version, and no buffer over native memory.
process.versions.electron = "0.0.0";

const forbidden = () => {
  throw new Error("External buffers are not allowed");
};

const { dlopen, getBuiltinModule } = process;
process.dlopen = (addon, ...rest) => {
  dlopen(addon, ...rest);
  if (addon.exports.wrap) addon.exports.wrap = forbidden;
};
process.getBuiltinModule = (name) => {
  const module = getBuiltinModule(name);
  return module && name === "node:ffi" ? { ...module, toArrayBuffer: forbidden, toBuffer: forbidden } : module;
};
