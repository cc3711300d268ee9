variable "machine_configuration" {
  description = "A worker's configuration, from `talosctl gen config` with patch.yaml."
  type        = string
  sensitive   = true
  ephemeral   = true
}

resource "baremetal_server_pool" "workers" {
  name     = "talos-workers"
  replicas = 2
  selector = { match_labels = { role = "worker" } }

  boot = { device = "cd", file = "${path.module}/os.iso" }

  # The configuration holds the cluster's secrets, so it is kept out of state.
  seed = {
    label    = "cidata"
    files    = { "meta-data" = "hostname: \"{{baremetal.name}}\"\n" }
    files_wo = { "user-data" = var.machine_configuration }
  }
  ready_check = { port = 50000 }
}
