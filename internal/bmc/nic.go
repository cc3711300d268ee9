package bmc

import "context"

// NICLink is the state of a network port.
type NICLink struct {
	// Up is nil if the BMC does not tell.
	Up *bool
	// SpeedMbps is nil unless the BMC tells the speed of a link that is not down.
	SpeedMbps *int64
}

// NICReader is a driver that reads the state of the host's network ports.
type NICReader interface {
	NICLinks(context.Context) (map[string]NICLink, error)
}

// NICLinks maps the host's MAC addresses, spelled as in the inventory, to their links. It is empty for a driver that cannot tell.
func (c *Conn) NICLinks(ctx context.Context) (map[string]NICLink, error) {
	reader, ok := c.driver.(NICReader)
	if !ok {
		return nil, nil
	}
	return reader.NICLinks(ctx)
}
