terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}

locals {
  # sensitive() keeps Terraform from printing the file, or anything that is made from it.
  hardware = provider::baremetal::parse_hardware_csv(sensitive(file("${path.module}/hardware.csv")))

  # A copy without the passwords, so that plans can show the servers.
  servers = nonsensitive({ for name, row in local.hardware : name => merge(row, { password = null }) })
}

provider "baremetal" {
  store = "sqlite:fleet.db"

  # One credential set for each row that has its own login. These are written to neither the state nor a plan.
  credentials = {
    for name, row in local.hardware : name => {
      username    = row.username
      password    = row.password
      ca_cert_pem = file("bmc-ca.pem")
    } if row.bmc.credentials == name
  }
}

# The set takes bmc, host, labels and metadata from each row, and ignores the rest.
resource "baremetal_server_set" "site" {
  name    = "site"
  servers = local.servers
}

resource "baremetal_server_pool" "workers" {
  name     = "workers"
  replicas = 3
  selector = { match_labels = { role = "worker" } }

  boot        = { device = "pxe" }
  ready_check = { port = 22 }

  depends_on = [baremetal_server_set.site]
}

output "install_disks" {
  value = { for member in baremetal_server_pool.workers.members : member.metadata.mac => member.metadata.disk }
}
