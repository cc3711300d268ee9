variable "ssh_key" {
  description = "The public key to log in with."
  type        = string
}

resource "baremetal_server_claim" "db" {
  name     = "db"
  selector = { match_labels = { role = "worker" } }

  boot = {
    device             = "cd"
    file               = "${path.module}/os.iso"
    revision           = "1"
    wait_for_power_off = true
    timeout            = "90m"
  }
  seed = {
    label = "OEMDRV"
    files = { "ks.cfg" = templatefile("${path.module}/ks.cfg.tftpl", { ssh_key = trimspace(var.ssh_key) }) }
  }
  ready_check = { port = 22 }
}
