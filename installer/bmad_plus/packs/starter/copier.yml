# What `pack new` makes. A pack is itself a Copier template, so this one uses other brackets.
_subdirectory: pack
_templates_suffix: .in
_envops:
  keep_trailing_newline: true
  variable_start_string: "[["
  variable_end_string: "]]"
  undefined: jinja2.StrictUndefined
