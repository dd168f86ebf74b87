# Editing or deleting a base file can break an unchanged workflow, so the hook takes no file names and checks every
# workflow on every commit.
- id: daglens-check
  name: daglens check
  description: Check Dagu and Cannectors workflows, and the examples in Markdown pages.
  entry: daglens check
  args: [.]
  language: python
  pass_filenames: false
  always_run: true
