# Who you are, for every project that links to this brain. It stays on this machine.
user_name: {{user_name}}
communication_language: {{language}}
created: {{date}}
style: ""     # how you like answers, such as "short, code first"
stack: []     # languages and tools that you prefer
ai_tools: []  # assistants that you use
rules: []     # what holds in all your projects
