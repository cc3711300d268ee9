variable "servers" {
  type = map(object({ address = string, host = string, labels = map(string) }))
}

variable "bmc_password" {
  type      = string
  sensitive = true
}

variable "ml_bmc_password" {
  type      = string
  sensitive = true
}

provider "baremetal" {
  store = "postgres://inventory@db.example.com/fleet?sslmode=verify-full"

  credentials = {
    default = { username = "admin", password = var.bmc_password, ca_cert_pem = file("bmc-ca.pem") }
    ml      = { username = "admin", password = var.ml_bmc_password, ca_cert_pem = file("bmc-ca.pem") }
  }
}

# Anyone may claim these.
resource "baremetal_server" "shared" {
  for_each = { for name, server in var.servers : name => server if server.labels.rack != "r3" }

  name   = each.key
  bmc    = { address = each.value.address }
  host   = each.value.host
  labels = each.value.labels

  require_wipe = true
}

# Rack r3 is the ML team's.
resource "baremetal_server" "ml" {
  for_each = { for name, server in var.servers : name => server if server.labels.rack == "r3" }

  name   = each.key
  bmc    = { address = each.value.address, credentials = "ml" }
  host   = each.value.host
  labels = merge(each.value.labels, { team = "ml" })
  taints = [{ key = "team-ml" }]
}
