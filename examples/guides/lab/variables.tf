variable "iso" {
  description = "A system with cloud-init that runs from memory."
  type        = string
  default     = "../../../.tools/lab/debian/live.iso"
}

variable "ssh_public_key_file" {
  description = "The key that may log in as root."
  type        = string
  default     = "~/.ssh/id_ed25519.pub"
}

# bmcsim -qemu writes the rest into bmcsim.auto.tfvars.json.

variable "servers" {
  type = map(object({
    address  = string
    host     = string
    metadata = map(string)
  }))
}

variable "file_server" {
  type = object({
    listen       = string
    host_address = string
  })
}

variable "os_port" {
  type = number
}

variable "bmc_username" {
  type = string
}

variable "bmc_password" {
  type      = string
  sensitive = true
}

variable "bmc_ca_cert_pem" {
  type = string
}
