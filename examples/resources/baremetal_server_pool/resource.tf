resource "baremetal_server_pool" "workers" {
  name     = "workers"
  replicas = 4
  selector = { match_labels = { role = "worker" } }
  spread   = { label = "rack", max_per_value = 2 }

  boot              = { device = "pxe", revision = "1" }
  ready_check       = { port = 22 }
  max_unavailable   = 2
  replace_unhealthy = true
}

# The number of members is known at plan time, so you can create a resource
# for each member in the same apply as the pool.
resource "terraform_data" "node" {
  count = baremetal_server_pool.workers.replicas
  input = baremetal_server_pool.workers.members[count.index].host
}
