# Wipe the server:
#   terraform apply -invoke=action.baremetal_wipe.returned
action "baremetal_wipe" "returned" {
  config {
    server_name = "r2-n1"
  }
}
