package amttest

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

type request struct {
	Action   string `xml:"Header>Action"`
	Resource string `xml:"Header>ResourceURI"`
	Power    struct {
		State     int      `xml:"PowerState"`
		Selectors []string `xml:"ManagedElement>ReferenceParameters>SelectorSet>Selector"`
	} `xml:"Body>RequestPowerStateChange_INPUT"`
	Role     int    `xml:"Body>SetBootConfigRole_INPUT>Role"`
	Config   string `xml:"Body>SetBootConfigRole_INPUT>BootConfigSetting>ReferenceParameters>SelectorSet>Selector"`
	Settings struct {
		Properties []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"Body>AMT_BootSettingData"`
	Source string `xml:"Body>ChangeBootOrder_INPUT>Source>ReferenceParameters>SelectorSet>Selector"`
}

func parse(body []byte) (req request) {
	_ = xml.Unmarshal(body, &req) // What is malformed has no action, and gets a fault.
	return req
}

func (r request) verb() string { return path.Base(r.Action) }

// Envelope wraps the body of a reply. The prefixes a and w are addressing and WS-Management.
func Envelope(action, body string) string {
	return `<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" ` +
		`xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" ` +
		`xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd"><s:Header><a:Action>` + action + `</a:Action></s:Header><s:Body>` + body + `</s:Body></s:Envelope>`
}

const (
	forcePXE   = "Intel(r) AMT: Force PXE Boot"
	bootConfig = "Intel(r) AMT: Boot Configuration 0"
	settingsID = "Intel(r) AMT:BootSettingData 0"
)

// defaultSettings are those of a version that has no PlatformErase.
func defaultSettings() map[string]string {
	return map[string]string{
		"InstanceID": settingsID, "ElementName": "Intel(r) AMT Boot Configuration Settings", "BIOSLastStatus": "2", "OptionsCleared": "true",
		"BIOSPause": "false", "BIOSSetup": "false", "BootMediaIndex": "0", "LockKeyboard": "false", "SecureErase": "false", "UseIDER": "false", "UseSOL": "false",
	}
}

// putSettings refuses a property that is unknown or read-only, and keeps one that is left out.
func (s *State) putSettings(req request) bool {
	next := maps.Clone(s.Settings)
	delete(next, "InstanceID")
	for _, property := range req.Settings.Properties {
		name := property.XMLName.Local
		if _, known := s.Settings[name]; !known || name == "BIOSLastStatus" || name == "OptionsCleared" || property.XMLName.Space != req.Resource {
			return false
		}
		next[name] = property.Value
	}
	if next["InstanceID"] != settingsID {
		return false
	}
	s.Settings = next
	return true
}

func (s *State) answer(req request) (status int, body string) {
	element := func(name, content string) string {
		return fmt.Sprintf(`<h:%s xmlns:h=%q>%s</h:%[1]s>`, name, req.Resource, content)
	}
	done := func(write string) (int, string) {
		s.Writes = append(s.Writes, write)
		return http.StatusOK, element(req.verb()+"_OUTPUT", "<h:ReturnValue>0</h:ReturnValue>")
	}
	class := path.Base(req.Resource)
	switch verb := req.verb(); {
	case verb == "Get":
		return http.StatusOK, element(class, s.properties(class))
	case verb == "Put" && class == "AMT_BootSettingData" && s.putSettings(req):
		s.Writes = append(s.Writes, "settings")
		return http.StatusOK, element(class, s.properties(class))
	case verb == "SetBootConfigRole" && class == "CIM_BootService" && req.Config == bootConfig:
		s.singleUse = req.Role == 1
		return done("role")
	case verb == "ChangeBootOrder" && class == "CIM_BootConfigSetting":
		if s.PXE = req.Source == forcePXE; s.PXE {
			return done("pxe")
		}
		return done("clear")
	case verb == "RequestPowerStateChange" && class == "CIM_PowerManagementService" && strings.Contains(fmt.Sprint(req.Power.Selectors), "ManagedSystem"):
		s.setPower(req.Power.State)
		return done(fmt.Sprint("power ", req.Power.State))
	}
	return http.StatusBadRequest, `<s:Fault><s:Reason><s:Text>The action is not supported by the service.</s:Text></s:Reason></s:Fault>`
}

func (s *State) properties(class string) string {
	var text strings.Builder
	if class == "AMT_BootSettingData" {
		for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
			fmt.Fprintf(&text, "<h:%s>%s</h:%[1]s>", name, s.Settings[name])
		}
		return text.String()
	}
	available := []int{On}
	if s.Power != Off {
		available = []int{Off, 12}
	}
	for _, state := range available {
		fmt.Fprintf(&text, "<h:AvailableRequestedPowerStates>%d</h:AvailableRequestedPowerStates>", state)
	}
	return fmt.Sprintf("%s<h:PowerState>%d</h:PowerState>", &text, s.Power)
}

// setPower ignores a graceful shutdown, as a machine without Intel's agent does.
func (s *State) setPower(state int) {
	if state == On && s.Power == Off {
		device := "disk"
		if s.PXE && s.singleUse {
			device = "pxe"
		}
		s.Boots, s.PXE, s.singleUse = append(s.Boots, device), false, false
	}
	if state == On || state == Off {
		s.Power = state
	}
}
