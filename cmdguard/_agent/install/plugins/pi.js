export default function (pi) {
  const place = (ctx) => ({ cwd: ctx.cwd, session_id: ctx.sessionManager.getSessionId() });
  const show = (ctx, text) => attempt(() => ctx.hasUI && ctx.ui.notify(text, "warning"));
  let briefing;

  pi.on("session_start", async (_, ctx) => {
    briefing = (await tell({ type: "session_start", ...place(ctx) })).context;
  });

  pi.on("before_agent_start", async (event, ctx) => {
    const { notice } = await tell({ type: "before_agent_start", ...place(ctx) });
    return {
      systemPrompt: briefing && `${event.systemPrompt}\n\n${briefing}`,
      message: notice && { customType: "cmdguard", content: notice, display: true },
    };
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

  pi.on("tool_result", async ({ toolName, toolCallId, input, content }, ctx) => {
    if (!isJudged(toolName, input)) return;
    const { notice } = await tell({ type: "tool_result", toolName, toolCallId, input, ...place(ctx) });
    const text = [notices.get(toolCallId), notice].filter(Boolean).join("\n");
    notices.delete(toolCallId);
    if (!text) return;
    show(ctx, text);
    return { content: [...content, { type: "text", text }] };
  });

  pi.on("agent_end", async (_, ctx) => {
    const { notice } = await tell({ type: "agent_end", ...place(ctx) });
    if (notice) show(ctx, notice);
  });
}
