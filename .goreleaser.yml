# A release in the layout that the Terraform Registry reads. baremetalctl and bmcsim are kept out of the Registry's way:
# it rejects a release whose SHA256SUMS lists anything but the provider's zips and the manifest.
version: 2
project_name: terraform-provider-baremetal

builds:
  - &build
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    # Keep this on one line: `make release-check` narrows it to the platform that it runs on.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    # Without -trimpath, a snapshot shares the build cache of `make build`.
    flags: ["-trimpath={{ not .IsSnapshot }}"]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: baremetalctl
    binary: baremetalctl
    main: ./tools/baremetalctl
  - <<: *build
    id: bmcsim
    binary: bmcsim
    main: ./tools/bmcsim

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  # With hyphens, a tool's archive cannot be taken for a provider's NAME_VERSION_OS_ARCH.zip.
  - &tool
    id: baremetalctl
    ids: [baremetalctl]
    formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    name_template: "{{ .Binary }}-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
  - <<: *tool
    id: bmcsim
    ids: [bmcsim]

checksum:
  ids: [provider]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  algorithm: sha256
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  # The Registry wants a binary signature, not an armored one, from an RSA or DSA key.
  - id: provider
    artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]
  # SHA256SUMS does not cover the tools, so each archive has a signature of its own.
  - id: tools
    artifacts: archive
    ids: [baremetalctl, bmcsim]
    signature: "${artifact}.asc"
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --armor, --detach-sign, "${artifact}"]

# No suffix, as `init` passes over a pre-release that is not asked for by its exact version.
snapshot:
  version_template: "{{ incpatch .Version }}"

# A registry takes a release for good, so someone looks at the draft first.
release:
  draft: true
  prerelease: auto
  extra_files: *manifest
