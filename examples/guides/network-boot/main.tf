variable "os_revision" {
  type    = string
  default = "1"
}

# 1. Take a server that is off, and leave it off.
resource "baremetal_server_claim" "web" {
  name     = "web"
  selector = { match_labels = { role = "worker" } }
  power    = "ignore"
}

# 2. Tell the boot service. This stands in for matchbox_group, or Tinkerbell's Hardware and Workflow.
resource "terraform_data" "boot_entry" {
  input = {
    mac     = try(baremetal_server_claim.web.metadata.boot_mac, baremetal_server_claim.web.hardware.macs[0])
    profile = "web-${var.os_revision}"
  }

  # A Tinkerbell Workflow runs only once, so each install needs a new one.
  triggers_replace = [baremetal_server_claim.web.id, var.os_revision]
}

# 3. Only then boot it.
resource "baremetal_power_state" "web" {
  server_name = baremetal_server_claim.web.server_name
  claim_id    = baremetal_server_claim.web.id
  power       = "on"
  boot        = { device = "pxe", revision = var.os_revision }

  depends_on = [terraform_data.boot_entry]
}
