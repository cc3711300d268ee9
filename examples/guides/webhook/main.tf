variable "webhook_secret" {
  type      = string
  sensitive = true
}

provider "baremetal" {
  store       = "sqlite:fleet.db"
  credentials = { default = { username = "unused", password = var.webhook_secret } }
}

resource "baremetal_server" "edge" {
  name = "edge"
  bmc  = { address = "rpc://pdu.example.com/hook/outlet-7" }
}

resource "baremetal_server_claim" "edge" {
  name        = "edge"
  server_name = baremetal_server.edge.name
  boot        = { device = "pxe" }
}
