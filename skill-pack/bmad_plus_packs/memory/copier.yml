# notes that outlast a session, kept by Zecher
_exclude: [copier.yml, brain]
_envops:
  keep_trailing_newline: true
  undefined: jinja2.StrictUndefined
