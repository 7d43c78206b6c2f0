# Where Y-IaC gets a tool that PATH lacks. {version}, {os} and {arch} are filled in, as in 1.11.5, linux and amd64.
#   version    what is downloaded when no version is pinned
#   oldest     the first release that can run what Y-IaC generates
#   release    the address of one release's files
#   file       a zip archive that holds the program, or the program itself
#   checksums  the published list of SHA-256 sums

tofu:
  version: "1.11.5"
  oldest: "1.10.0"
  release: https://github.com/opentofu/opentofu/releases/download/v{version}
  file: tofu_{version}_{os}_{arch}.zip
  checksums: tofu_{version}_SHA256SUMS

terraform:
  version: "1.15.5"
  oldest: "1.10.0"
  release: https://releases.hashicorp.com/terraform/{version}
  file: terraform_{version}_{os}_{arch}.zip
  checksums: terraform_{version}_SHA256SUMS

terragrunt:
  version: "1.0.6"
  oldest: "1.0.0"
  release: https://github.com/gruntwork-io/terragrunt/releases/download/v{version}
  file: terragrunt_{os}_{arch}
  checksums: SHA256SUMS
