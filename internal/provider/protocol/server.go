// Package protocol wraps the plugin framework's server, to work around its limitations at the level of Terraform's protocol.
//
// There are three wrappers. The first takes a pool's members out of each request and passes them to the resource as Members,
// because the framework is too slow for large nested lists. The second makes validation errors point to the line that is
// wrong. The third validates an action's configuration again when it is invoked, and lets an interrupted action report the
// state in which it left its server.
package protocol

import (
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// NewServer returns a provider as Terraform talks to it. M is the model of one member of a pool, and S of one server of a set.
func NewServer[M, S any](p provider.Provider) tfprotov6.ProviderServer {
	framework := providerserver.NewProtocol6(p)().(frameworkServer)
	return &actionServer{frameworkServer: validationServer{setServer[S]{poolServer[M]{framework}}}}
}

// frameworkServer lists the optional parts of the protocol too, which embedding would otherwise hide.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}
