bmc_address         = "redfish://bmc-r1-n1.example.com"
host                = "r1-n1.example.com" # the name or IP address that the server will have
ssh_public_key_file = "~/.ssh/id_ed25519.pub"
file_server         = { listen = ":8443" }
