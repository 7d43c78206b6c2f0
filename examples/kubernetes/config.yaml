# Both providers find the cluster through KUBE_CONFIG_PATH.
backend: { type: local }
