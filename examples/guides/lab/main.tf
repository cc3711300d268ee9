terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}

provider "baremetal" {
  store       = "sqlite:baremetal.db"
  file_server = var.file_server

  credentials = {
    default = {
      username    = var.bmc_username
      password    = var.bmc_password
      ca_cert_pem = var.bmc_ca_cert_pem
    }
  }
}

resource "baremetal_server" "this" {
  for_each = var.servers

  name = each.key
  bmc  = { address = each.value.address }
  host = each.value.host

  # mac, ip_address, netmask and gateway become the guest's static address.
  metadata = each.value.metadata
}

resource "baremetal_server_claim" "guest" {
  name = "guest"

  boot       = { device = "cd", file = var.iso }
  phone_home = { timeout = "10m" }
  user_data  = <<-YAML
    #cloud-config
    disable_root: false
    ssh_authorized_keys:
      - ${trimspace(file(var.ssh_public_key_file))}
  YAML

  depends_on = [baremetal_server.this]
}

output "ssh" {
  value = "ssh -p ${var.os_port} root@${var.servers[baremetal_server_claim.guest.server_name].host}"
}
