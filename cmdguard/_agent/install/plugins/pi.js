export default function (pi) {
  const place = (ctx) => ({ cwd: ctx.cwd, session_id: ctx.sessionManager.getSessionId() });
  let briefing;

  pi.on("session_start", async (_, ctx) => {
    briefing = (await tell({ type: "session_start", ...place(ctx) })).context;
  });

  pi.on("before_agent_start", async (event, ctx) => {
    await tell({ type: "before_agent_start", ...place(ctx) });
    if (briefing) return { systemPrompt: `${event.systemPrompt}\n\n${briefing}` };
  });

  const notices = new Map();

  pi.on("tool_call", async (event, ctx) => {
    if (!isJudged(event.toolName, event.input)) return;
    try {
      const answer = await ask({ ...event, ...place(ctx) });
      if (answer.ask && !(ctx.hasUI && (await ctx.ui.confirm("Run it anyway?", answer.ask)))) {
        return { block: true, reason: answer.ask };
      }
      if (answer.command) event.input.command = answer.command;
      if (answer.notice) notices.set(event.toolCallId, answer.notice);
    } catch (error) {
      return { block: true, reason: error.message };
    }
  });

  pi.on("tool_result", (event, ctx) => {
    const text = notices.get(event.toolCallId);
    if (!notices.delete(event.toolCallId)) return;
    if (ctx.hasUI) ctx.ui.notify(text, "info");
    return { content: [...event.content, { type: "text", text }] };
  });
}
