// Written by `cmdguard install`, which replaces this whole file. Asks cmdguard about each call before it runs.
import { spawn } from "node:child_process";

const COMMAND = "@COMMAND@";
const MATCHER = "@MATCHER@";
const TIMEOUT_MS = "@TIMEOUT_MS@";
const POWERSHELL = `${process.env.SystemRoot}/System32/WindowsPowerShell/v1.0/powershell.exe`;
const [SHELL, ...FLAGS] = process.platform === "win32" ? [POWERSHELL, "-NoProfile", "-Command"] : ["/bin/sh", "-c"];

const isJudged = (tool, args) => new RegExp(MATCHER).test(tool) || args?.command !== undefined;

// Gives the answer, and rejects with the reason on every outcome but status 0.
const ask = (event) =>
  new Promise((resolve, reject) => {
    const fail = (why) => reject(new Error(`This call was blocked unchecked: its guard, cmdguard, ${why}.`));
    const hook = spawn(SHELL, [...FLAGS, COMMAND]);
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
  }).then((stdout) => JSON.parse(stdout || "{}"));

// For an event that is not a call, which nothing may obstruct.
const tell = (event) => ask(event).catch(() => ({}));

// For showing a notice, which may fail where nobody is watching.
const attempt = (show) => void Promise.resolve().then(show).catch(() => {});
