terraform {
  required_providers {
    baremetal = { source = "baremetal-tf/baremetal" }
  }
}

locals {
  # What `bmcsim -qemu -count 1 -tfvars lab.json` says about its machine.
  lab = jsondecode(file("lab.json"))

  bmc_address = local.lab.servers.r1-n1.address
  file_server = local.lab.file_server
  bmc_login = {
    username    = local.lab.bmc_username
    password    = sensitive(local.lab.bmc_password)
    ca_cert_pem = local.lab.bmc_ca_cert_pem
  }
}

output "ssh_url" {
  value = "ssh://debian@${local.lab.servers.r1-n1.host}:${local.lab.os_port}"
}
