# check and maintain the installation, and verify tasks
_exclude: [copier.yml]
_envops:
  keep_trailing_newline: true
  undefined: jinja2.StrictUndefined
