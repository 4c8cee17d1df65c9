// Runs Perfetto's trace processor, as built for a browser's worker, on RPC bytes from standard
// input, and writes its replies to standard output.
// usage: node perfetto_engine.js DIRECTORY_OF_ENGINE_BUNDLE
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { runInThisContext } = require("node:vm");

const directory = process.argv[2];

/** How the engine loads its WebAssembly. */
class FileRequest {
	/** @param {string} _method @param {string} name */
	open(_method, name) {
		this.response = readFileSync(join(directory, name));
	}
	send() {}
}

/** @type {{ location: { href: string }, onmessage?: (message: { data: object }) => void }} */
const worker = { location: { href: "" } };

/** @type {{ postMessage: (reply: Uint8Array) => void, onmessage?: (message: object) => void }} */
const port = { postMessage: (reply) => process.stdout.write(reply) };

Object.assign(globalThis, { self: worker, importScripts() {}, XMLHttpRequest: FileRequest });
globalThis.crypto ??= require("node:crypto").webcrypto;
console.log = console.error;
runInThisContext(readFileSync(join(directory, "engine_bundle.js"), "utf8"));
worker.onmessage?.({ data: port });
setTimeout(() => port.onmessage?.({ data: readFileSync(0) }));
