variable "ml_bmc_password" {
  type      = string
  sensitive = true
}

provider "baremetal" {
  store = "postgres://ml@db.example.com/fleet?sslmode=verify-full"

  credentials = {
    ml = {
      username          = "admin"
      password          = var.ml_bmc_password
      ca_cert_pem       = file("bmc-ca.pem")
      require_tls       = true
      allowed_addresses = ["10.20.3.0/24"]
    }
  }
}

resource "baremetal_server_pool" "training" {
  name        = "ml-training"
  replicas    = 2
  selector    = { match_labels = { team = "ml" } }
  tolerations = ["team-ml"]
  boot        = { device = "pxe" }
  on_release  = "wipe"
}
