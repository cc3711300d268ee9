resource "baremetal_server_set" "site" {
  name = "site"

  servers = {
    r1-n1 = {
      bmc    = { address = "redfish://bmc-r1-n1.example.com" }
      host   = "r1-n1.example.com"
      labels = { rack = "r1", role = "worker" }
    }
    r1-n2 = {
      bmc         = { address = "redfish://bmc-r1-n2.example.com" }
      labels      = { rack = "r1", role = "worker" }
      maintenance = "Waiting for a new fan"
    }
  }
}

output "problems" {
  value = baremetal_server_set.site.problems
}
