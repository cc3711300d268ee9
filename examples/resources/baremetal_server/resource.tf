resource "baremetal_server" "n1" {
  name   = "r1-n1"
  bmc    = { address = "redfish://bmc-r1-n1.example.com" }
  host   = "r1-n1.example.com"
  labels = { rack = "r1", role = "worker" }

  # The disk that a claim's install writes its image to.
  metadata = { disk = "/dev/nvme0n1" }
}
