- id: bmad-plus-guard
  name: bmad-plus guard
  description: Check the staged changes against the notes that guard.
  entry: bmad-plus guard --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
