# The inventory's owner demands a wipe between holders.
resource "baremetal_server" "db" {
  name         = "r1-n1"
  bmc          = { address = "redfish://bmc-r1-n1.example.com" }
  require_wipe = true
}

# The holder's destroy does it.
resource "baremetal_server_claim" "db" {
  name        = "db"
  server_name = baremetal_server.db.name
  boot        = { device = "pxe" }

  on_release = "wipe"
  wipe       = { timeout = "24h" }
}
