export default function (amp) {
  const root = amp.system?.workspaceRoot;
  const workspace = root ? amp.helpers.filePathFromURI(root) : process.cwd();

  amp.on("agent.start", async ({ thread }) => {
    await tell({ callback: "agent.start", thread, workspace });
    return {};
  });

  amp.on("tool.call", async (event, ctx) => {
    try {
      const shell = amp.helpers.shellCommandFromToolCall(event);
      const call = shell ? { tool: "shell_command", input: { command: shell.command, cwd: shell.dir } } : event;
      if (isJudged(call.tool, call.input)) {
        const { notice } = await ask({ ...event, ...call, workspace });
        if (notice) Promise.resolve().then(() => ctx.ui.notify(notice)).catch(() => {});
      }
      return { action: "allow" }; // Amp has no other way to raise no objection.
    } catch (error) {
      return { action: "reject-and-continue", message: error.message };
    }
  });
}
