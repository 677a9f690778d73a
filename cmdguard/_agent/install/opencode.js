// Written by `cmdguard install`. Asks cmdguard about each shell command and file change.
import { spawn } from "node:child_process";

const COMMAND = "@COMMAND@";
const TOOLS = ["bash", "shell", "write", "edit", "multiedit", "apply_patch"];
const TIMEOUT_MS = 10000;

// Rejects, which blocks the call, on every outcome but status 0.
const ask = (event) =>
  new Promise((resolve, reject) => {
    const fail = (why) => reject(new Error(`This call was blocked unchecked: its guard, cmdguard, ${why}.`));
    const hook = spawn("/bin/sh", ["-c", COMMAND]);
    const timer = setTimeout(() => {
      hook.kill("SIGKILL");
      fail("did not answer in time");
    }, TIMEOUT_MS);
    const said = { stdout: "", stderr: "" };
    for (const stream in said) hook[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
    hook.on("error", (error) => fail(`did not start (${error.message})`));
    hook.on("close", (status, signal) => {
      clearTimeout(timer);
      if (status === 0) resolve(said.stdout);
      else if (status === 2) reject(new Error(said.stderr.trim()));
      else fail(`failed (${signal ?? status})`);
    });
    hook.stdin.on("error", () => {}); // A hook that ends without reading says why by its status.
    hook.stdin.end(JSON.stringify(event));
  });

export const Cmdguard = async ({ directory }) => ({
  "tool.execute.before": async (input, output) => {
    if (!TOOLS.includes(input.tool)) return;
    const { command } = JSON.parse((await ask({ input, output, directory })) || "{}");
    // OpenCode keeps its own reference to `args`, so only a change in place counts.
    if (command) output.args.command = command;
  },
});
