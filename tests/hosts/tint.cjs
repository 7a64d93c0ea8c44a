// Has Tint, the WGSL compiler of Chrome, judge each file that is an argument. NODE_PATH must lead to the package `webgpu`.
const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");

async function main() {
  const { create } = await import(pathToFileURL(require.resolve("webgpu")));
  globalThis.gpu = create(["backend=null", "enable-dawn-features=allow_unsafe_apis"]);
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });
  let status = 0;
  for (const path of process.argv.slice(2)) {
    device.pushErrorScope("validation");
    device.createShaderModule({ code: readFileSync(path, "utf8") });
    const error = await device.popErrorScope();
    if (error) {
      console.error(path, error.message);
      status = 1;
    }
  }
  process.exit(status);
}

main();
