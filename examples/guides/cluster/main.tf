variable "control_plane_version" {
  type    = string
  default = "1.33.4"
}

variable "worker_version" {
  type    = string
  default = "1.33.4"
}

resource "baremetal_server_pool" "control_plane" {
  name     = "prod-control-plane"
  replicas = 3
  selector = { match_labels = { role = "control-plane" } }
  spread   = { label = "rack", max_per_value = 1 }

  kubernetes = { version = var.control_plane_version, role = "control_plane", cluster = "prod" }
  # kubeadm upgrades these in place. Keep the version out of the revision: a reinstall erases an etcd member.
  boot = { device = "pxe", revision = "1" }
  # The port alone accepts connections even when etcd is down.
  ready_check = { port = 6443, scheme = "https", path = "/readyz", timeout = "30m" }
}

resource "baremetal_server_pool" "workers" {
  name     = "prod-workers"
  replicas = 4
  selector = { match_labels = { role = "worker" } }
  spread   = { label = "rack" }

  kubernetes = {
    version   = var.worker_version
    cluster   = "prod"
    bootstrap = "kubeadm"
    # This reference also makes the workers wait for the control plane.
    control_plane_versions = [baremetal_server_pool.control_plane.kubernetes.version]
  }
  # The version is the revision, so a new version reinstalls the workers, two at a time.
  boot            = { device = "pxe", revision = var.worker_version }
  ready_check     = { port = 10250 }
  max_unavailable = 2
}

check "workers_are_ready" {
  assert {
    condition     = baremetal_server_pool.workers.ready_replicas == baremetal_server_pool.workers.replicas
    error_message = baremetal_server_pool.workers.conditions["Ready"].message
  }
}
