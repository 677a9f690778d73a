export const Cmdguard = async ({ directory, client }) => {
  const show = (message) => attempt(() => client.tui.showToast({ body: { message, variant: "warning" } }));
  // The model reads nothing of ours but a call's result, so a notice waits for the session's next one.
  const waiting = new Map();
  const hold = (session, { notice }) => {
    if (!notice) return;
    waiting.set(session, [...(waiting.get(session) ?? []), notice]);
    show(notice);
  };
  return {
    "chat.message": async ({ sessionID }) => {
      hold(sessionID, await tell({ callback: "chat.message", input: { sessionID }, directory }));
    },
    "tool.execute.before": async (input, output) => {
      if (!isJudged(input.tool, output.args)) return;
      const answer = await ask({ input, output, directory });
      // OpenCode keeps its own reference to `args`, so only a change in place counts.
      if (answer.command) output.args.command = answer.command;
      hold(input.sessionID, answer);
    },
    "tool.execute.after": async ({ args, ...input }, result) => {
      if (isJudged(input.tool, args)) {
        hold(input.sessionID, await tell({ callback: "tool.execute.after", input, output: { args }, directory }));
      }
      const text = waiting.get(input.sessionID)?.join("\n");
      if (!text || !result) return;
      waiting.delete(input.sessionID);
      if (Array.isArray(result.content)) result.content.push({ type: "text", text }); // An MCP tool's.
      else result.output = `${result.output ?? ""}\n\n${text}`;
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      const { notice } = await tell({ callback: event.type, input: event.properties, directory });
      if (notice) show(notice);
    },
  };
};
