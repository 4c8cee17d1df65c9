// As much of Node.js as perfetto_engine.js uses.
declare module "node:fs" {
	export function readFileSync(file: string | number): Uint8Array;
	export function readFileSync(file: string, encoding: "utf8"): string;
}
declare module "node:path" {
	export function join(...parts: string[]): string;
}
declare module "node:vm" {
	export function runInThisContext(code: string): unknown;
}
declare module "node:crypto" {
	export const webcrypto: Crypto;
}
declare const process: { argv: string[]; stdout: { write(bytes: Uint8Array): void } };
