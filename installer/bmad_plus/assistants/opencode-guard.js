
// Stops a command or an edit that a note guards against. OpenCode gives the error's text to the model.
const GUARDED_TOOLS = new Set(["bash", "edit", "multiedit", "write", "patch", "apply_patch"])

export const BmadPlusGuard = async ({ directory }) => ({
  "tool.execute.before": async (input, output) => {
    if (!GUARDED_TOOLS.has(input?.tool)) return
    const event = { session_id: input.sessionID, tool_name: input.tool, tool_input: output?.args }
    const refusal = await runHook("guard", directory, event)
    if (refusal) throw new Error(refusal)
  },
})
