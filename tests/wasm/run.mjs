// Runs a test program that was built for wasm32-unknown-unknown. Nothing that it prints can be seen
// there, so a failed test shows as a trap, with the test's name in the stack trace.
import { readFileSync } from "node:fs";

Error.stackTraceLimit = 50;
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
process.exitCode = instance.exports.main(0, 0);
console.log(`the tests ended with status ${process.exitCode}`);
