variable "light" {
  type    = string
  default = "on"
}

# Turn the light on, and then off:
#   terraform apply -invoke=action.baremetal_identify.spare
#   terraform apply -invoke=action.baremetal_identify.spare -var light=off
action "baremetal_identify" "spare" {
  config {
    server_name = "r2-n1"
    state       = var.light
  }
}
