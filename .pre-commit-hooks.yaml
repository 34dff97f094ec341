- id: sprag
  name: sprag
  description: Gates the staged changes to an agent's rules and checkers.
  entry: sprag ci --base HEAD --staged
  language: system
  pass_filenames: false
  # A commit that only deletes a module names no file.
  always_run: true
  stages: [pre-commit]
