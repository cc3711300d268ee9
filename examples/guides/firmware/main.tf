resource "baremetal_server_pool" "workers" {
  name     = "workers"
  replicas = 3
  selector = { match_labels = { role = "worker" } }

  boot        = { device = "pxe" }
  ready_check = { port = 22 }

  secure_boot = true

  # Names differ between vendors, so each model has an entry.
  bios = [
    { model = "R750", attributes = { SriovGlobalEnable = "Enabled", LogicalProc = "Disabled" } },
    { model = "DL385", attributes = { Sriov = "Enabled", ProcSMT = "Disabled" } },
  ]

  firmware = {
    updates = [
      { model = "R750", component = "bmc", version = "7.10.30.00", image = "fw/idrac.exe" },
      { model = "R750", component = "bios", version = "2.15.2", image = "fw/r750-bios.exe" },
      { model = "DL385", component = "bios", version = "A42 v3.00", image = "fw/a42.signed.flash" },
    ]
  }
}

output "baseline" {
  value = baremetal_server_pool.workers.conditions["BaselineApplied"].message
}
