"""Files, links, locks, git, text and errors: what every other layer stands on."""
