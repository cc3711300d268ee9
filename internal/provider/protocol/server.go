// Package protocol wraps the plugin framework's server, to do what the framework does not or does too slowly.
package protocol

import (
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// NewServer returns a provider as Terraform talks to it. M is the model of one member of a pool.
func NewServer[M any](p provider.Provider) tfprotov6.ProviderServer {
	framework := providerserver.NewProtocol6(p)().(frameworkServer)
	return &actionServer{frameworkServer: validationServer{poolServer[M]{framework}}}
}

// frameworkServer lists the optional parts of the protocol too, which embedding would otherwise hide.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}
