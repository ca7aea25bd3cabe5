"""`hook start`."""

from bmad_plus.cli.commands.hook.common import command

start = command("start", "Print the brief for a session that starts. It always exits 0.")
