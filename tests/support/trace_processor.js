// node trace_processor.js FOLDER: runs the trace processor of Perfetto's web UI, which is in FOLDER.
//
// Standard input has its RPC requests, and standard output gets the replies. It expects to be a web
// worker, so this provides the little that it uses of one.
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
const read = (name) => fs.readFileSync(path.join(folder, name));

globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_method, name) {
    this.response = read(name);
  }
  send() {}
};
console.log = console.warn;

vm.runInThisContext(read("engine_bundle.js").toString());

const port = { postMessage: (reply) => process.stdout.write(reply) };
const requests = new Uint8Array(fs.readFileSync(0));
self.onmessage({ data: port });
// Once nothing is left to do, the module has been compiled and has started.
process.once("beforeExit", () => port.onmessage({ data: requests }));
