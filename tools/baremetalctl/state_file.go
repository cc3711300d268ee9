package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const maxStateBytes = 512 << 20

// stateFile is Terraform's state, as far as a recovery needs it.
type stateFile struct {
	Version   int
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			Key        json.RawMessage `json:"index_key"`
			Deposed    string
			Attributes json.RawMessage
			Private    []byte
		}
	}
}

// serverAttributes is those of a baremetal_server. The other resources have everything in their checkpoint.
type serverAttributes struct {
	Name, ID, Host, Revision, Maintenance string
	BMC                                   struct {
		Address, Credentials string
		Options              hardware.Options
	}
	Labels, Metadata map[string]string
	Cordoned         bool
	RequireWipe      bool `json:"require_wipe"`
	Taints           []store.Taint
	Hardware         hardware.Inventory
}

// readState returns the provider's resources that have a checkpoint. PowerShell's redirection writes UTF-16, so that is read too.
func readState(file io.Reader) (resources []fleet.Saved, err error) {
	const advice = "Use what `terraform state pull` prints, not `terraform show`"
	limited := &io.LimitedReader{R: file, N: maxStateBytes + 1}
	var state stateFile
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the state is larger than the limit of %d MiB", maxStateBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the state is empty. Run `terraform state pull` in the workspace's directory, and see whether it reports an error")
	case err != nil:
		return nil, fmt.Errorf("the file is damaged or is not Terraform's state (%w). %s", err, advice)
	case state.Version != 4:
		return nil, errors.New("the file is not Terraform's state, or is encrypted. " + advice)
	}
	for _, resource := range state.Resources {
		if resource.Mode != "managed" || !strings.HasPrefix(resource.Type, "baremetal_") {
			continue
		}
		for _, instance := range resource.Instances {
			address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			saved, err := savedResources(address, instance.Attributes, instance.Private)
			if err != nil {
				return nil, fmt.Errorf("the state of %s is damaged or is from a later release (%w). Nothing was changed. If the provider is newer, upgrade baremetalctl", address, err)
			}
			if instance.Deposed == "" {
				resources = append(resources, saved...)
			}
		}
	}
	if resources == nil {
		return nil, errors.New("the state has no server, claim or pool that this release of the provider has applied or refreshed, so there is nothing to recover from")
	}
	return resources, nil
}

// savedResources returns nothing for a resource with no checkpoint, and each server of a set by itself.
func savedResources(address string, attributes, private []byte) ([]fleet.Saved, error) {
	var keys map[string][]byte
	if len(private) > 0 {
		if err := json.Unmarshal(private, &keys); err != nil {
			return nil, err
		}
	}
	if keys[store.CheckpointKey] == nil && keys[store.SetCheckpointKey] == nil {
		return nil, nil
	}
	var common struct {
		StoreID string `json:"store_id"`
	}
	if err := json.Unmarshal(attributes, &common); err != nil {
		return nil, err
	}
	if set := keys[store.SetCheckpointKey]; set != nil {
		return savedSet(address, common.StoreID, set)
	}
	checkpoint, err := store.DecodeCheckpoint(keys[store.CheckpointKey])
	saved := fleet.Saved{Address: address, StoreID: common.StoreID, Checkpoint: checkpoint}
	if err != nil || checkpoint.Registration == nil {
		return []fleet.Saved{saved}, err
	}
	var s serverAttributes
	if err := json.Unmarshal(attributes, &s); err != nil {
		return nil, err
	}
	if s.Name == "" || s.ID == "" || s.BMC.Address == "" {
		return nil, errors.New("it has no name, id or bmc.address")
	}
	saved.Name, saved.ID, saved.Hardware = s.Name, s.ID, s.Hardware
	saved.Declared = store.Declared{
		Address: s.BMC.Address, Credentials: s.BMC.Credentials, Options: s.BMC.Options,
		Host: s.Host, Labels: s.Labels, Metadata: s.Metadata, Cordoned: s.Cordoned, Taints: s.Taints, Revision: s.Revision, RequireWipe: s.RequireWipe,
		Maintenance: s.Maintenance,
	}
	return []fleet.Saved{saved}, nil
}

func savedSet(address, storeID string, private []byte) (servers []fleet.Saved, err error) {
	var packed []byte
	if err := json.Unmarshal(private, &packed); err != nil {
		return nil, err
	}
	set, err := store.UnpackSetCheckpoint(packed)
	for _, name := range slices.Sorted(maps.Keys(set.Servers)) {
		server := set.Servers[name]
		servers = append(servers, fleet.Saved{
			Address: fmt.Sprintf("%s.servers[%q]", address, name), StoreID: storeID, Checkpoint: store.Checkpoint{Registration: server.Registration},
			Name: name, ID: server.ID, Declared: server.Declared, Hardware: server.Hardware,
		})
	}
	return servers, err
}
