provider "baremetal" {
  store       = "sqlite:baremetal.db"
  agent_image = "baremetal-agent.iso"
  file_server = local.file_server # optional: where servers reach this machine
  credentials = { default = local.bmc_login }
}

resource "baremetal_server" "n1" {
  name = "n1"
  bmc  = { address = local.bmc_address }
}

resource "baremetal_server_claim" "web" {
  name        = "web"
  server_name = baremetal_server.n1.name
  install     = { image = "debian.qcow2" }
  user_data   = "#cloud-config\nssh_authorized_keys: [${file("id_ed25519.pub")}]"
  phone_home  = { timeout = "10m" }
  on_release  = "wipe"
}
