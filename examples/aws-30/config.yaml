# The reference stack for speed figures. The tests and `make bench` run it against moto.
engine: { name: tofu }
backend: { type: s3, bucket: state, prefix: reference, region: us-east-1, use_path_style: true }
providers:
  aws:
    source: registry.terraform.io/hashicorp/aws
    config: { region: us-east-1, s3_use_path_style: true }
