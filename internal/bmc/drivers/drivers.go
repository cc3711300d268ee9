// Package drivers builds a bmc.Dialer that supports every protocol.
//
// The drivers import package bmc, so it cannot import them. This package is the one place that lists them all, and a new
// driver is registered here.
package drivers

import (
	"time"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/screenshot"
)

// NewDialer returns a Dialer that speaks every supported protocol.
func NewDialer(requestTimeout time.Duration, maxParallel int) *bmc.Dialer {
	return bmc.NewDialer(bmc.Options{
		RequestTimeout: requestTimeout,
		MaxParallel:    maxParallel,
		Drivers:        map[bmc.Protocol]bmc.Factory{bmc.Redfish: redfish.New, bmc.IPMI: ipmi.New, bmc.AMT: amt.New, bmc.RPC: rpc.New},
		Screenshot:     screenshot.Take,
	})
}
