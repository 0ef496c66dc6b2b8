# Both hooks look at the whole tree. The files of one commit would not do: a shared vertex program
# cannot be judged without all its partners, and any two files would be taken for a pair.
# A user's `args` replace a hook's own, so all that must hold is in `entry`. Without `always_run`,
# a commit that only deletes files would skip the hooks.
- id: codemotion
  name: codemotion optimize
  description: Fails if a shader has work that could move or go.
  entry: codemotion optimize --hook  # which implies --check
  language: python
  pass_filenames: false
  always_run: true
- id: codemotion-check
  name: codemotion check
  description: Fails if a shader is invalid or exceeds its target's limits.
  entry: codemotion check --hook
  language: python
  pass_filenames: false
  always_run: true
