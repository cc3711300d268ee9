list "baremetal_server_pool" "all" {
  provider = baremetal

  # Include each pool's settings and members in the output of `terraform query -json`.
  include_resource = true
}
