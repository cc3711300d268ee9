terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}

variable "bmc_address" { type = string }
variable "host" { type = string }
variable "ssh_public_key_file" { type = string }
variable "file_server" { type = map(string) }

provider "baremetal" {
  # The provider records servers and claims in this file. Keep it, like your state.
  store       = "sqlite:baremetal.db"
  agent_image = "baremetal-agent.iso"
  file_server = var.file_server

  # The login comes from BAREMETAL_USERNAME and BAREMETAL_PASSWORD.
  credentials = { default = { trust_on_first_use = true } }
}

resource "baremetal_server" "n1" {
  name = "n1" # also becomes its hostname
  bmc  = { address = var.bmc_address }
  host = var.host
}

resource "baremetal_server_claim" "web" {
  name        = "web"
  server_name = baremetal_server.n1.name

  install    = { image = "debian.qcow2" }
  phone_home = { timeout = "20m" } # wait until cloud-init has finished
  on_release = "wipe"              # erase every disk on destroy

  user_data = <<-EOT
    #cloud-config
    ssh_authorized_keys: [${jsonencode(trimspace(file(var.ssh_public_key_file)))}]
  EOT
}

output "host" {
  value = baremetal_server.n1.host
}
