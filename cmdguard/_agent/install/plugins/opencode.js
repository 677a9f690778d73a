export const Cmdguard = async ({ directory }) => ({
  "chat.message": async ({ sessionID }) => {
    await tell({ callback: "chat.message", input: { sessionID }, directory });
  },
  "tool.execute.before": async (input, output) => {
    if (!isJudged(input.tool, output.args)) return;
    const { command } = await ask({ input, output, directory });
    // OpenCode keeps its own reference to `args`, so only a change in place counts.
    if (command) output.args.command = command;
  },
});
