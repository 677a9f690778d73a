// What both versions of OpenCode need. `input` is version 1's { tool, sessionID, callID }.
const guardFor = (directory, show) => {
  // The model reads nothing of ours but a call's result, so a notice waits for the session's next one.
  const waiting = new Map();
  const hold = ({ sessionID }, { notice }) => {
    if (!notice) return;
    waiting.set(sessionID, [...(waiting.get(sessionID) ?? []), notice]);
    attempt(() => show(notice));
  };
  return {
    report: async (callback, input, args) => hold(input, await tell({ callback, input, output: { args }, directory })),
    before: async (input, args) => {
      if (!isJudged(input.tool, args)) return;
      const answer = await ask({ input, output: { args }, directory });
      // OpenCode keeps its own reference to `args`, so only a change in place counts.
      if (answer.command) args.command = answer.command;
      hold(input, answer);
    },
    // `field` is where the result holds what the model reads: a text, or a list of parts.
    async after(input, args, result, field) {
      if (isJudged(input.tool, args)) await this.report("tool.execute.after", input, args);
      const text = waiting.get(input.sessionID)?.join("\n");
      if (!text || !result?.[field]) return;
      waiting.delete(input.sessionID);
      const shown = result[field];
      result[field] = Array.isArray(shown) ? [...shown, { type: "text", text }] : `${shown}\n\n${text}`;
    },
  };
};

export const Cmdguard = async ({ directory, client }) => {
  const guard = guardFor(directory, (message) => client.tui.showToast({ body: { message, variant: "warning" } }));
  return {
    "chat.message": ({ sessionID }) => guard.report("chat.message", { sessionID }),
    "tool.execute.before": (input, { args }) => guard.before(input, args),
    "tool.execute.after": ({ args, ...input }, result) =>
      guard.after(input, args, result, result?.content ? "content" : "output"),
    event: async ({ event }) => {
      if (event.type === "session.idle") await guard.report(event.type, event.properties);
    },
  };
};

// Version 2 calls `setup`, and gives a plugin no way to the user. Version 1 calls `server`.
export default {
  id: "cmdguard",
  server: Cmdguard,
  async setup({ location, tool, session }) {
    const guard = guardFor(location.directory, () => {});
    const inputOf = ({ tool, sessionID, id }) => ({ tool, sessionID, callID: id });
    await tool.hook("execute.before", (call) => guard.before(inputOf(call), call.input));
    await tool.hook("execute.after", (call) => guard.after(inputOf(call), call.input, call.result, "content"));
    await session.hook("prompt", ({ sessionID }) => guard.report("chat.message", { sessionID }));
    await session.hook("experimental.idle", ({ sessionID }) => guard.report("session.idle", { sessionID }));
  },
};
