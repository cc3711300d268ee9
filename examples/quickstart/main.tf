terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}

provider "baremetal" {
  store = "sqlite:baremetal.db"

  credentials = {
    default = {
      username    = var.bmc_username
      password    = var.bmc_password
      ca_cert_pem = var.bmc_ca_cert_pem
    }
  }
}

# Register each server. This reads its hardware inventory, and never changes its power state.
resource "baremetal_server" "this" {
  for_each = var.servers

  name   = each.key
  bmc    = { address = each.value.address }
  labels = each.value.labels
  host   = each.value.host
}

# Claim one available server that matches, boot it once from the network, and keep it on.
resource "baremetal_server_claim" "db" {
  name = "db"

  selector = {
    match_labels   = { role = "worker" }
    min_memory_gib = 256
  }

  boot        = { device = "pxe" }
  ready_check = var.os_port == null ? null : { port = var.os_port }

  # A selector does not create a dependency. This makes Terraform register the servers
  # before it creates the claim, and destroy the claim before it unregisters them.
  depends_on = [baremetal_server.this]
}
