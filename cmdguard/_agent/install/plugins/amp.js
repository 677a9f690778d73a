export default function (amp) {
  const root = amp.system?.workspaceRoot;
  const workspace = root ? amp.helpers.filePathFromURI(root) : process.cwd();
  const show = (ctx, { notice }) => notice && attempt(() => ctx.ui.notify(notice));

  // The call as cmdguard reads it, if it is one to judge.
  const callOf = ({ toolUseID, thread, tool, input }) => {
    const shell = amp.helpers.shellCommandFromToolCall({ toolUseID, thread, tool, input });
    if (shell) [tool, input] = ["shell_command", { command: shell.command, cwd: shell.dir }];
    return isJudged(tool, input) && { toolUseID, thread, tool, input, workspace };
  };

  amp.on("agent.start", async ({ thread }, ctx) => {
    show(ctx, await tell({ callback: "agent.start", thread, workspace }));
    return {};
  });

  amp.on("tool.call", async (event, ctx) => {
    try {
      const call = callOf(event);
      if (call) show(ctx, await ask(call));
      return { action: "allow" }; // Amp has no other way to raise no objection.
    } catch (error) {
      return { action: "reject-and-continue", message: error.message };
    }
  });

  amp.on("tool.result", async (event, ctx) => {
    try {
      const call = callOf(event);
      if (call) show(ctx, await tell({ callback: "tool.result", ...call }));
    } catch {} // Nothing may spoil a result.
  });

  amp.on("agent.end", async ({ thread }, ctx) => {
    show(ctx, await tell({ callback: "agent.end", thread, workspace }));
  });
}
