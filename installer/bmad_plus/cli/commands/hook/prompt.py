"""`hook prompt`."""

from bmad_plus.cli.commands.hook.common import command

prompt = command("prompt", "Print up to 3 notes that bear on a prompt, and usually none. It always exits 0.")
