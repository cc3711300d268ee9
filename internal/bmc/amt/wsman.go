package amt

import (
	"bytes"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
)

const (
	cim            = "http://schemas.dmtf.org/wbem/wscim/1/cim-schema/2/"
	powerStatus    = cim + "CIM_AssociatedPowerManagementService"
	powerService   = cim + "CIM_PowerManagementService"
	computerSystem = cim + "CIM_ComputerSystem"
	bootService    = cim + "CIM_BootService"
	bootConfig     = cim + "CIM_BootConfigSetting"
	bootSource     = cim + "CIM_BootSourceSetting"
	bootSettings   = "http://intel.com/wbem/wscim/1/amt-schema/1/AMT_BootSettingData"

	actionGet = "http://schemas.xmlsoap.org/ws/2004/09/transfer/Get"
	actionPut = "http://schemas.xmlsoap.org/ws/2004/09/transfer/Put"
	anonymous = "<a:Address>http://schemas.xmlsoap.org/ws/2004/08/addressing/role/anonymous</a:Address>"

	envelopeFormat = `<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" ` +
		`xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd"><s:Header>` +
		`<a:Action>%s</a:Action><a:To>%s</a:To><w:ResourceURI>%s</w:ResourceURI><a:MessageID>uuid:%x-%x-%x-%x-%x</a:MessageID>` +
		`<a:ReplyTo>` + anonymous + `</a:ReplyTo>%s</s:Header><s:Body>%s</s:Body></s:Envelope>`

	maxNesting = 32
)

func (c *client) envelope(action, resource, selectors, body string) []byte {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return fmt.Appendf(nil, envelopeFormat, action, html.EscapeString(c.url()), resource, id[:4], id[4:6], id[6:8], id[8:10], id[10:], selectors, body)
}

func (c *client) invoke(resource, method, selectors, input string) []byte {
	return c.envelope(resource+"/"+method, resource, selectors, fmt.Sprintf(`<p:%s_INPUT xmlns:p="%s">%s</p:%[1]s_INPUT>`, method, resource, input))
}

// selectorSet picks an instance by pairs of a key's name and its value.
func selectorSet(pairs ...string) string {
	var set strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(&set, `<w:Selector Name="%s">%s</w:Selector>`, pair[0], pair[1])
	}
	return "<w:SelectorSet>" + set.String() + "</w:SelectorSet>"
}

// reference is a method's parameter that points to an instance.
func reference(parameter, resource string, selectors ...string) string {
	return fmt.Sprintf(`<p:%s>%s<a:ReferenceParameters><w:ResourceURI>%s</w:ResourceURI>%s</a:ReferenceParameters></p:%[1]s>`,
		parameter, anonymous, resource, selectorSet(selectors...))
}

// fieldsOf maps the name of each element in a message to its last text. It is nil unless that is a whole envelope.
func fieldsOf(message []byte) map[string]string {
	fields := map[string]string{}
	var open []string
	for decoder := xml.NewDecoder(bytes.NewReader(message)); len(open) <= maxNesting; {
		token, err := decoder.Token()
		if _, enveloped := fields["Envelope"]; enveloped && errors.Is(err, io.EOF) {
			return fields
		} else if err != nil {
			break
		}
		switch token := token.(type) {
		case xml.StartElement:
			open, fields[token.Name.Local] = append(open, token.Name.Local), ""
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(open) > 0 {
				fields[open[len(open)-1]] = strings.TrimSpace(string(token))
			}
		}
	}
	return nil
}

// mutates reports whether a request is anything but a read.
func mutates(request []byte) bool { return fieldsOf(request)["Action"] != actionGet }
