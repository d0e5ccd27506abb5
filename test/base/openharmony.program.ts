// A TEST DOUBLE of Node on OpenHarmony, which differs only in the name of its platform.
Object.defineProperty(process, "platform", { value: "openharmony" });
const { platformName } = await import("../../src/base/places.ts");
const { hasModule } = await import("../../src/ffi/platforms.ts");
const { host } = await import("../../src/ffi/shim.ts");

// This throws on a platform that is refused.
host();
console.log(JSON.stringify({ platform: platformName(), hasNnrt: hasModule("nnrt") }));
