variable "ssh_key" {
  description = "The public key to log in with."
  type        = string
}

variable "bmc_password" {
  type      = string
  sensitive = true
}

provider "baremetal" {
  store       = "sqlite:fleet.db"
  credentials = { default = { username = "admin", password = var.bmc_password, ca_cert_pem = file("bmc-ca.pem") } }
  agent_image = "baremetal-agent.iso"
}

resource "baremetal_server_pool" "web" {
  name     = "web"
  replicas = 3
  selector = { match_labels = { role = "worker" } }

  install    = { image = "debian-13-generic-amd64.qcow2", revision = "1" }
  phone_home = { timeout = "20m" }

  user_data = <<-EOT
    #cloud-config
    ssh_authorized_keys: [${jsonencode(trimspace(var.ssh_key))}]
  EOT
}

output "logins" {
  value = [for member in baremetal_server_pool.web.members : "ssh debian@${member.host}"]
}
