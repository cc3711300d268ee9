# Keep a server on by contacting its BMC directly. It does not have to be registered.
resource "baremetal_power_state" "lab" {
  bmc        = { address = "redfish://bmc-r3-n3.example.com" }
  power      = "on"
  on_destroy = "power_off"
}

# Claim a server without booting it, so that other resources can prepare for the boot.
resource "baremetal_server_claim" "web" {
  name     = "web"
  selector = { label_query = "rack in (r1,r2)" }
  power    = "ignore"
}

# Then boot it. List those other resources in depends_on here.
resource "baremetal_power_state" "web" {
  server_name = baremetal_server_claim.web.server_name
  claim_id    = baremetal_server_claim.web.id
  power       = "on"
  boot        = { device = "pxe" }
}
