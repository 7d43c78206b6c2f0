# The error catalog. Files are read in the order of their names, and the first entry that matches wins,
# so causes come before the symptoms that they share. docs/failures.md describes the fields.

# These come before the runner's errors, because a chart or a pod can say anything, even that a program is missing.

- id: helm-template
  category: yaml
  owner: yaml
  signs: ['execution error at \(', '\btemplate: \S+/templates/\S+:\d+', '(parse|render) error (at|in|on) \S*templates/', 'found in Chart\.yaml, but missing in charts/', 'chart requires kubeVersion']
  fix: The chart itself reports this. Correct its values, or choose another version of it.
  runbook: yaml-errors

- id: workload-failed
  category: yaml
  owner: yaml
  signs: ['OOMKilled', 'CrashLoopBackOff', 'ImagePullBackOff', 'ErrImagePull', 'BackoffLimitExceeded', '\bjob: \S+ is in failed state', 'OCI runtime']
  when: { provider: [kubernetes, helm] }
  fix: Read the events and logs of its pods, then correct the image, the limits or the values.
  runbook: yaml-errors
