- id: soma
  name: Soma
  description: Refuse staged violations of mechanical rules, gates and walls.
  entry: soma staged
  language: python
  language_version: python3.14
  # It reads the index itself, and a commit that only deletes files can violate a rule too.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
