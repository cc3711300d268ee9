variable "servers" {
  description = "A map from each server's name to its BMC address, its labels, and the host name or IP address of its operating system."
  type = map(object({
    address = string
    labels  = map(string)
    host    = string
  }))
}

variable "bmc_username" {
  description = "The user name to log in to every BMC with."
  type        = string
}

variable "bmc_password" {
  description = "The password to log in to every BMC with."
  type        = string
  sensitive   = true
}

variable "bmc_ca_cert_pem" {
  description = "The PEM-encoded certificate of the authority that signed the BMCs' certificates."
  type        = string
}

variable "os_port" {
  description = "A TCP port that opens once a server has booted. If it is null, the claim waits only for the server to power on."
  type        = number
  default     = null
}
