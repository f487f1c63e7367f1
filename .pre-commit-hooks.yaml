- id: seval-lint
  name: seval lint
  description: Check Slurm site files, batch scripts, and evaluator and suite files
  entry: seval lint --skip-unknown
  language: system
  types: [text]
