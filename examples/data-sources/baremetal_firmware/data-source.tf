data "baremetal_firmware" "rack" {
  for_each    = toset(["r1-n1", "r1-n2"])
  server_name = each.key
}

output "versions" {
  value = { for name, server in data.baremetal_firmware.rack : name => { for c in server.components : c.id => c.version } }
}
