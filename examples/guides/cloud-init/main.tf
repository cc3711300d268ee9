variable "ssh_key" {
  description = "The public key to log in with."
  type        = string
}

resource "baremetal_server_pool" "web" {
  name     = "web"
  replicas = 3
  selector = { match_labels = { role = "worker" } }

  boot       = { device = "cd", file = "${path.module}/os.iso", revision = "1" }
  phone_home = { timeout = "20m" }

  user_data = <<-EOT
    #cloud-config
    users:
      - name: ops
        shell: /bin/bash
        sudo: "ALL=(ALL) NOPASSWD:ALL"
        ssh_authorized_keys: [${jsonencode(trimspace(var.ssh_key))}]
    write_files:
      - path: /etc/motd
        content: "{{baremetal.name}} in rack {{baremetal.labels.rack}}\n"
      # The seed is ejected after this boot. Later boots must not look for another.
      - path: /etc/cloud/cloud-init.disabled
        defer: true
  EOT
}

output "logins" {
  value = [for member in baremetal_server_pool.web.members : "ssh ops@${member.host}"]
}
