// Imports a module, and prints the stack of each use of `process` meanwhile.
const real = Object.getOwnPropertyDescriptor(globalThis, "process");
Object.defineProperty(globalThis, "process", {
  get() {
    console.log(new Error().stack);
    return real.get?.call(globalThis) ?? real.value;
  },
});
await import(Deno.args[0]);
