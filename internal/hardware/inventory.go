package hardware

// Inventory is what a machine is made of. What the BMC does not tell is nil; an empty
// slice means that it lists none. Stores keep this type, so its JSON names are fixed.
type Inventory struct {
	Manufacturer *string  `json:"manufacturer"`
	Model        *string  `json:"model"`
	SerialNumber *string  `json:"serial_number"`
	SKU          *string  `json:"sku"` // On a Dell, the service tag.
	UUID         *string  `json:"uuid"`
	CPUSockets   *int64   `json:"cpu_sockets"`
	CPUCores     *int64   `json:"cpu_cores"`
	MemoryGiB    *int64   `json:"memory_gib"`
	MACs         []string `json:"macs"`
	Drives       []Drive  `json:"drives"`
	GPUs         []GPU    `json:"gpus"`
	BIOSVersion  *string  `json:"bios_version"`
	BMCVersion   *string  `json:"bmc_version"`
}

// Drive is one physical disk.
type Drive struct {
	Name         *string `json:"name"`
	SizeGiB      *int64  `json:"size_gib"`
	Media        *string `json:"media"` // "ssd" or "hdd"
	Model        *string `json:"model"`
	SerialNumber *string `json:"serial_number"`
}

// GPU is one accelerator.
type GPU struct {
	Model     *string `json:"model"`
	MemoryGiB *int64  `json:"memory_gib"`
}

// Profile is what a first contact learned of how to reach a machine. Handing it
// back in a Target saves the requests, and the failed logins, of finding out again.
type Profile struct {
	SystemPath string `json:"system_path,omitempty"`
	Login      string `json:"login,omitempty"` // the driver's name for the login that worked
	// BootMode is that of the BMC's standing boot order, if it had one. A one-time boot over IPMI erases that order.
	BootMode BootMode `json:"boot_mode,omitempty"`
	// TrailingSlash says that the system answers at its path with a slash added.
	TrailingSlash bool `json:"trailing_slash,omitempty"`
	// CertificateSHA256 is the fingerprint that TrustOnFirstUse holds the BMC to, in lower-case hex.
	CertificateSHA256 string `json:"certificate_sha256,omitempty"`
}

// BootMode is the kind of firmware that a machine boots with.
type BootMode string

// The boot modes.
const (
	LegacyMode BootMode = "legacy"
	EFIMode    BootMode = "efi"
)

// BootDevice is where a machine boots from once.
type BootDevice string

// The boot devices, spelled as users see them.
const (
	BootPXE  BootDevice = "pxe"
	BootHTTP BootDevice = "http"
	BootCD   BootDevice = "cd"
)
