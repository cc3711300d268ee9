resource "baremetal_server_pool" "web" {
  name        = "web"
  replicas    = 2
  boot        = { device = "pxe" }
  ready_check = { port = 22 }
}

# Restart the member at index 1:
#   terraform apply -invoke='action.baremetal_power_cycle.web[1]'
action "baremetal_power_cycle" "web" {
  count = baremetal_server_pool.web.replicas

  config {
    server_name = baremetal_server_pool.web.members[count.index].server_name
    claim_id    = baremetal_server_pool.web.id
  }
}
