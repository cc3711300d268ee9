variable "ssh_key" {
  description = "The public key to log in with."
  type        = string
}

resource "baremetal_server_pool" "app" {
  name     = "app"
  replicas = 2
  selector = { match_labels = { role = "worker" } }

  boot        = { device = "cd", file = "${path.module}/os.iso", revision = "1", wait_for_power_off = true }
  ready_check = { port = 22 }

  user_data = <<-EOT
    #cloud-config
    autoinstall:
      version: 1
      # The apply waits for this.
      shutdown: poweroff
      ssh: { install-server: true, allow-pw: false }
      storage:
        layout:
          name: direct
          match: { path: "{{baremetal.metadata.disk}}" }
      # This part is for the installed system's first boot.
      user-data:
        hostname: "{{baremetal.name}}"
        users:
          - name: ops
            shell: /bin/bash
            sudo: "ALL=(ALL) NOPASSWD:ALL"
            ssh_authorized_keys: [${jsonencode(trimspace(var.ssh_key))}]
  EOT
}
