
// Adds the notes that bear on a prompt, a file, a command or its error.
const FILE_TOOLS = new Set(["read", "edit", "multiedit", "write", "patch", "apply_patch", "bash"])

export const BmadPlusNotes = async ({ directory }) => ({
  "chat.message": async (input, output) => {
    const typed = output.parts.filter((part) => part.type === "text" && !part.synthetic)
    if (typed.length === 0) return
    await briefOf(directory, input.sessionID) // first, so that no note of the brief is repeated
    const prompt = typed.map((part) => part.text).join("\n")
    const text = await runHook("prompt", directory, { ...whoIs(input.sessionID), prompt })
    if (!text) return
    const id = `${output.parts.at(-1).id}n` // parts are sorted by id
    const owner = { sessionID: input.sessionID, messageID: output.message.id }
    output.parts.push({ id, ...owner, type: "text", text, synthetic: true })
  },
  "tool.execute.after": async (input, output) => {
    if (!FILE_TOOLS.has(input.tool) || typeof output?.output !== "string") return
    const event = { ...whoIs(input.sessionID), tool_name: input.tool, tool_input: input.args }
    const tool_response = input.tool === "bash" ? { output: output.output, exitCode: output.metadata?.exit } : {}
    const text = await runHook("file", directory, { ...event, tool_response })
    if (text) output.output += `\n\n${text}`
  },
})
