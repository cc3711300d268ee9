variable "kubeconfig" {
  description = "The path of the cluster's kubeconfig. The hooks use no other."
  type        = string
}

variable "images" {
  description = "The URL of the folder that has an installer for each version."
  type        = string
}

variable "control_plane_version" {
  type    = string
  default = "1.33.4"
}

variable "worker_version" {
  type    = string
  default = "1.33.4"
}

variable "partition" {
  description = "Set it to 2 to upgrade the last worker only."
  type        = number
  default     = 0
}

variable "drain_timeout" {
  type    = string
  default = "10m"
}

resource "baremetal_server_pool" "workers" {
  name     = "workers"
  replicas = 3
  selector = { match_labels = { role = "worker" } }

  kubernetes  = { version = var.worker_version, control_plane_versions = [var.control_plane_version] }
  boot        = { device = "cd", image = "${var.images}/worker-${var.worker_version}.iso", revision = var.worker_version }
  ready_check = { port = 10250 }

  max_unavailable = 1
  rollout         = { partition = var.partition }

  hooks = {
    before_shutdown = ["sh", "${path.module}/drain.sh", var.kubeconfig, var.drain_timeout]
    after_ready     = ["sh", "${path.module}/uncordon.sh", var.kubeconfig, "v${var.worker_version}"]
  }
}
