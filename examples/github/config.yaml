backend: { type: local }
providers:
  github:
    config: { owner: acme }
