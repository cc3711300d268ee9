# A selector does not create a dependency. If this configuration also registers
# the servers, add them to depends_on.
resource "baremetal_server_claim" "db" {
  name     = "db"
  selector = { match_labels = { role = "worker" }, min_memory_gib = 256 }

  boot        = { device = "pxe", revision = "1" }
  ready_check = { port = 22 }
}

output "db_host" {
  value = baremetal_server_claim.db.host
}
