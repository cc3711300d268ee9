package lifecycle

import "github.com/baremetal-tf/terraform-provider-baremetal/internal/store"

// CountWrite makes an edit to a server's record, and counts it in the binding if there is one. Package recovery compares the counts.
func CountWrite(server *store.Server, edit func(*store.Server) error) error {
	b := server.Binding
	if b == nil {
		return edit(server)
	}
	before := bootRecordOf(b)
	err := edit(server)
	b.Generation++
	if bootRecordOf(b) != before {
		b.BootWrites++
	}
	return err
}

// bootRecord is the part of a binding that decides whether its server is reinstalled.
type bootRecord struct {
	installed, pending string
	stage              store.BootStage
}

func bootRecordOf(b *store.Binding) (record bootRecord) {
	if b.Install != nil && b.Install.Revision != nil {
		record.installed = *b.Install.Revision
	}
	if b.Boot != nil {
		record.pending, record.stage = b.Boot.Revision, b.Boot.Stage
	}
	return record
}
