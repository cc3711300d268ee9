package store_test

import (
	"fmt"
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// What the fixtures were made from, and so must still read as.

var fixtureRedfishNames = []string{"free", "held", "leaving", "pooled", "quarantined", "stuck"}

func fixtureDeclared(name string) store.Declared {
	return store.Declared{
		Address: "redfish://bmc-" + name + ".example.com", Credentials: "default", Host: name + ".example.com", Revision: "a",
		Labels: map[string]string{"rack": "r1", "use": name}, Metadata: map[string]string{"room": "Zürich"}, Taints: []store.Taint{{Key: "lab", Value: "yes"}},
	}
}

// fixtureFacts lacks the pin, which differs each time that a fixture is made.
func fixtureFacts(i int) store.Facts {
	serial, uuid := "SN-"+fixtureRedfishNames[i], fmt.Sprintf("5b3c91d7-0000-4e6a-9f20-%012d", i+1)
	return store.Facts{
		Identity: hardware.Identity{UUID: uuid, Serial: serial},
		Profile:  hardware.Profile{SystemPath: "/redfish/v1/Systems/1", Login: "basic", TrailingSlash: true},
		Summary:  hardware.Summary{BIOSVersion: "2.10.1", CPUs: 2, MemoryGiB: 256},
		Hardware: hardware.Inventory{
			Manufacturer: new("Simulated Systems"), Model: new("SIM-1000"), SerialNumber: &serial, UUID: &uuid,
			CPUSockets: new(int64(2)), CPUCores: new(int64(32)), MemoryGiB: new(int64(256)), MACs: []string{fmt.Sprintf("02:5a:00:00:00:%02d", i+1)},
			Drives:      []hardware.Drive{{Name: new("Disk1"), SizeGiB: new(int64(960)), Media: new("ssd"), Model: new("Simulated Disk"), SerialNumber: new("DSK0001")}},
			GPUs:        []hardware.GPU{{Model: new("Simulated GPU"), MemoryGiB: new(int64(80))}},
			BIOSVersion: new("2.10.1"), BMCVersion: new("7.0.3"),
		},
		BootDevices: []hardware.BootDevice{hardware.BootCD, hardware.BootHTTP, hardware.BootPXE}, TakesHTTPImage: true,
	}
}

var (
	fixtureLegacy      = store.Declared{Address: "ipmi://bmc-legacy.example.com", Credentials: "lab", Cordoned: true}
	fixtureLegacyFacts = store.Facts{
		Identity: hardware.Identity{UUID: ipmitest.UUID, Serial: ipmitest.Serial},
		Profile:  hardware.Profile{Login: "administrator", BootMode: hardware.LegacyMode},
		Hardware: hardware.Inventory{
			Manufacturer: new("Acme"), Model: new("R100"), SerialNumber: new(ipmitest.Serial), UUID: new(ipmitest.UUID), BMCVersion: new("9.08"),
		},
		BootDevices: []hardware.BootDevice{hardware.BootPXE},
	}
)

func fixtureSettings(server string, onRelease store.OnRelease) store.Settings {
	return store.Settings{
		Replicas: 1, ServerName: server, Tolerations: []string{"lab"}, WaitForCapacity: time.Minute, MaxUnavailable: 1,
		Selector: store.Selector{MatchLabels: map[string]string{"rack": "r1"}, MinMemoryGiB: 64},
		Power:    store.PowerOn, PowerWaits: store.PowerWaits{PowerTimeout: 5 * time.Minute, GracefulShutdownTimeout: 2 * time.Minute},
		Boot: &store.Boot{Device: hardware.BootPXE, Revision: "1"}, IfRunning: store.IfRunningSkip, OnRelease: onRelease,
		ReadyCheck: &store.ReadyCheck{Scheme: "https", Port: 8443, Path: "/healthz", Timeout: time.Minute},
	}
}

func fixturePool(version string) store.Settings {
	pool := fixtureSettings("", store.ReleasePowerOff)
	pool.Selector = store.Selector{
		LabelQuery: "use in (pooled)", MinCPUCores: 16, MinDrives: 1, MinDriveGiB: 900, MinGPUs: 1, Manufacturer: "Simulated Systems", Model: "SIM-1000",
	}
	pool.Boot, pool.ReadyCheck = &store.Boot{Device: hardware.BootCD, Image: "https://images.example.com/{name}.iso", Revision: "1"}, nil
	pool.Kubernetes = &store.Kubernetes{
		Version: version, ControlPlaneVersions: []string{"1.34.1"}, Bootstrap: "kubeadm", Role: store.RoleWorker,
		Cluster: "prod", Mode: store.ModeEnforce, SkipChecks: []string{"KubeadmVersionSkew"},
	}
	pool.Firmware = &store.Firmware{MinBIOSVersion: "2.10", MinBMCVersion: "7.0"}
	pool.Spread = &store.Spread{Label: "rack", MaxPerValue: 2}
	pool.ReplaceUnhealthy, pool.Exclude, pool.PowerOnInterval = true, []string{"free"}, time.Millisecond
	return pool
}
