data "baremetal_bios" "n1" {
  server_name = "r1-n1"
}

# Find out what this vendor calls SR-IOV.
output "sriov" {
  value = { for name, value in data.baremetal_bios.n1.attributes : name => value if can(regex("(?i)sr.?iov", name)) }
}
