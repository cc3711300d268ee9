list "baremetal_server" "free_in_r1" {
  provider = baremetal

  # By default, Terraform lists at most 100 results.
  limit = 1000

  config {
    selector = { match_labels = { rack = "r1" } }
    phase    = "available"
  }
}
