package hardware

// Options is what the user says of a BMC that its replies cannot reveal. The zero value suits most.
type Options struct {
	// CDBootTarget is the Redfish boot target that starts a virtual CD, such as Cd or UsbCd.
	CDBootTarget string `json:"cd_boot_target,omitempty"`
	// KeepBootTimeout leaves IPMI's boot timeout on, for BMCs that abort the boot when it is switched off.
	KeepBootTimeout bool `json:"keep_boot_timeout,omitempty"`
	// EmulateOneTimeBoot accepts an override that lasts for every boot. It is set back to disk once the boot is confirmed.
	EmulateOneTimeBoot bool `json:"emulate_one_time_boot,omitempty"`
}
