// Serves Perfetto's trace processor, as its UI builds it for a web worker: RPC messages in on
// stdin, and its answers out on stdout. The argument is the UI's folder.
const { readFileSync } = require("node:fs");
const { basename, join } = require("node:path");

const asset = (url) => readFileSync(join(process.argv[2], basename(url)));

// The engine picks its way of loading by these globals, and must not see Node's.
const worker = { location: { href: "ui:/" } };
class SynchronousRequest {
  open(_method, url) {
    this.response = asset(url);
  }
  send() {}
}
Object.assign(globalThis, { WorkerGlobalScope: Object, XMLHttpRequest: SynchronousRequest });
new Function("self", "process", asset("engine_bundle.js"))(worker, undefined);

setImmediate(() => {
  const port = { postMessage: (answer) => process.stdout.write(Buffer.from(answer)) };
  worker.onmessage({ data: port });
  port.onmessage({ data: readFileSync(0) });
});
