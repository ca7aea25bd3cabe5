# Zecher: decisions, lessons and handoffs that outlast a session
_exclude: [copier.yml, brain]
_envops:
  keep_trailing_newline: true
  undefined: jinja2.StrictUndefined
