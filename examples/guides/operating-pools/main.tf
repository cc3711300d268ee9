variable "revision" {
  type    = string
  default = "1"
}

variable "partition" {
  description = "Set it to 3 to try a new revision on the last member only."
  type        = number
  default     = 0
}

resource "baremetal_server_pool" "web" {
  name               = "web"
  replicas           = 4
  min_ready_replicas = 3
  selector           = { match_labels = { role = "worker" } }

  boot        = { device = "pxe", revision = var.revision }
  ready_check = { port = 22 }
  rollout     = { partition = var.partition }

  hooks = {
    before_shutdown = ["sh", "${path.module}/balancer.sh", "remove"]
    after_ready     = ["sh", "${path.module}/balancer.sh", "add"]
  }
}

output "updated" {
  value = baremetal_server_pool.web.updated_replicas
}
