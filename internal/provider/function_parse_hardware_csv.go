package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardwarecsv"
)

type csvFunction struct{}

type csvBMC struct {
	Address     string `tfsdk:"address"`
	Credentials string `tfsdk:"credentials"`
}

type csvRow struct {
	Name        string            `tfsdk:"name"`
	BMC         csvBMC            `tfsdk:"bmc"`
	Host        string            `tfsdk:"host"`
	Labels      map[string]string `tfsdk:"labels"`
	Metadata    map[string]string `tfsdk:"metadata"`
	Username    types.String      `tfsdk:"username"`
	Password    types.String      `tfsdk:"password"`
	MAC         types.String      `tfsdk:"mac"`
	IPAddress   types.String      `tfsdk:"ip_address"`
	Netmask     types.String      `tfsdk:"netmask"`
	Gateway     types.String      `tfsdk:"gateway"`
	Nameservers []string          `tfsdk:"nameservers"`
	Disk        types.String      `tfsdk:"disk"`
	VLANID      types.String      `tfsdk:"vlan_id"`
}

func (csvFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "parse_hardware_csv"
}

func (csvFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	str, stringMap := types.StringType, types.MapType{ElemType: types.StringType}
	resp.Definition = function.Definition{
		Summary: "Parses a hardware.csv file into a map of servers.",
		MarkdownDescription: "Parses a `hardware.csv` file in the format that EKS Anywhere and Tinkerbell use. " +
			"Returns a map, keyed by hostname, with the values that you need to register each server and to configure the provider's `credentials`.",
		Parameters: []function.Parameter{function.StringParameter{
			Name:                "text",
			MarkdownDescription: "The contents of the CSV file. If it contains passwords, wrap it in `sensitive()`.",
		}},
		Return: function.MapReturn{ElementType: types.ObjectType{AttrTypes: map[string]attr.Type{
			"name": str, "host": str, "labels": stringMap, "metadata": stringMap,
			"bmc":      types.ObjectType{AttrTypes: map[string]attr.Type{"address": str, "credentials": str}},
			"username": str, "password": str,
			"mac": str, "ip_address": str, "netmask": str, "gateway": str, "disk": str, "vlan_id": str,
			"nameservers": types.ListType{ElemType: str},
		}}},
	}
}

func (csvFunction) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var content string
	if resp.Error = req.Arguments.Get(ctx, &content); resp.Error != nil {
		return
	}
	servers, err := hardwarecsv.Parse(content)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	rows := make(map[string]csvRow, len(servers))
	for _, s := range servers {
		rows[s.Name] = csvRow{
			Name: s.Name, BMC: csvBMC{Address: s.Address, Credentials: s.Credentials}, Host: s.Host, Labels: s.Labels, Metadata: s.Metadata,
			Username: optionalString(s.Username), Password: optionalString(s.Password),
			MAC: optionalString(s.MAC), IPAddress: optionalString(s.IPAddress), Netmask: optionalString(s.Netmask), Gateway: optionalString(s.Gateway),
			Nameservers: append([]string{}, s.Nameservers...), Disk: optionalString(s.Disk), VLANID: optionalString(s.VLANID),
		}
	}
	resp.Error = resp.Result.Set(ctx, rows)
}
