environment: demo
backend: { type: local, path: .state }
gates:
  scanner: { mode: off } # so that the demo needs no Trivy
