"""Where notes are: the project's own folder, other people's layouts, the journal and the brain."""
