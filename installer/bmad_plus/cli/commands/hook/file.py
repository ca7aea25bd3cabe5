"""`hook file`."""

from bmad_plus.cli.commands.hook.common import command

file = command("file", "Print up to 3 notes about a file that was read or edited. It always exits 0.")
