package bmcsim_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
)

const (
	quietOff        = `{"Attributes": {"QuietBoot": false}}`
	quietOffOnReset = `{"Attributes": {"QuietBoot": false}, "@Redfish.SettingsApplyTime": {"ApplyTime": "OnReset"}}`
)

func withSettingsFaults(t *testing.T, faults ...string) client {
	t.Helper()
	var m bmcsim.Machine
	for _, fault := range faults {
		if err := m.SettingsFaults.Set(fault); err != nil {
			t.Fatal(err)
		}
	}
	return start(t, bmcsim.Options{PlainHTTP: true}, m)
}

func (c client) setBIOS(body string) response {
	return c.do(http.MethodPatch, bmcsim.BIOSSettingsPath, body)
}

func (c client) reboot() {
	c.SetPower(bmcsim.Off)
	c.SetPower(bmcsim.On)
}

func (c client) push(image []byte) response {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {`form-data; name="UpdateParameters"`}, "Content-Type": {"application/json"}})
	_, _ = part.Write([]byte("{}"))
	part, _ = form.CreateFormFile("UpdateFile", "fw.bin")
	_, _ = part.Write(image)
	_ = form.Close()
	return c.do(http.MethodPost, bmcsim.UpdateServicePath+"/upload", body.String(), "Content-Type", form.FormDataContentType())
}

func (c client) flash(image []byte) bmcsim.FlashState {
	c.want(c.push(image), http.StatusAccepted)
	c.eventually("the image is written", func() bool { return c.Flashes()[0].State != bmcsim.FlashWriting })
	return c.Flashes()[0].State
}

func TestBIOS_RefusesWhatTheRegistryDoes(t *testing.T) {
	t.Parallel()
	c := withSettingsFaults(t)
	for attributes, want := range map[string]string{
		`"Nope": 1`: "PropertyUnknown", `"SerialBaudRate": 9600`: "TypeError", `"PowerOnDelay": "5"`: "TypeError", `"PowerOnDelay": 601`: "NotInList",
		`"LogicalProc": "Off"`: "NotInList", `"SystemMemoryType": "x"`: "NotWritable", `"SetupPassword": "x"`: "TypeError",
	} {
		c.want(c.setBIOS(`{"Attributes": {`+attributes+`}}`), http.StatusBadRequest, want)
	}
	c.want(c.setBIOS(quietOffOnReset), http.StatusBadRequest, "SettingsApplyTime")
	c.equal(len(c.PendingBIOS()), 0)
}

func TestBIOS_StaysAsItIsAfterTheseBoots(t *testing.T) {
	t.Parallel()
	for fault, stillPending := range map[string]int{"ignores-settings": 0, "settings-job-fails": 0, "dell-jobs": 1} {
		c := withSettingsFaults(t, fault)
		c.want(c.setBIOS(quietOff), http.StatusNoContent)
		c.reboot()
		c.equal([]any{fault, c.Boots()[0].BIOS["QuietBoot"], c.BIOS()["QuietBoot"], len(c.PendingBIOS())}, []any{fault, true, true, stillPending})
	}
}

func TestBIOS_RecordsAPowerCutWhileItIsApplied(t *testing.T) {
	t.Parallel()
	c := withSettingsFaults(t)
	c.setBIOS(quietOff)
	hold := c.Hold(bmcsim.WhileApplying)
	c.SetPower(bmcsim.On)
	<-hold.Reached()
	c.SetPower(bmcsim.Off)
	hold.Release()
	c.equal([]any{c.InterruptedApplies(), c.BIOS()["QuietBoot"]}, []any{1, true})
	c.reboot()
	c.equal([]any{c.InterruptedApplies(), c.BIOS()["QuietBoot"]}, []any{1, false})

	dell := withSettingsFaults(t, "dell-jobs", "settings-job-lingers=1")
	dell.want(dell.setBIOS(quietOffOnReset), http.StatusAccepted)
	dell.reboot()
	dell.reboot()
	dell.equal(dell.InterruptedApplies(), 1)
}

func TestUpdate_RecordsAPowerCutDuringAFlash(t *testing.T) {
	t.Parallel()
	for _, point := range []bmcsim.HoldPoint{bmcsim.WhileFlashing, bmcsim.WhileApplying} {
		c := withSettingsFaults(t)
		c.SetPower(bmcsim.On)
		hold := c.Hold(point)
		if image := bmcsim.FirmwareImage("bios", "3.0"); point == bmcsim.WhileFlashing {
			c.want(c.push(image), http.StatusAccepted)
			c.want(c.push(image), http.StatusServiceUnavailable)
		} else {
			c.flash(image)
			c.reboot()
			c.equal(c.Flashes()[0].PowerCut, false)
		}
		<-hold.Reached()
		c.SetPower(bmcsim.Off)
		hold.Release()
		c.reboot()
		c.equal([]any{c.Flashes()[0].PowerCut, c.Flashes()[0].State, c.FirmwareVersion("bios")}, []any{true, bmcsim.FlashFailed, "2.10.1"})
	}
}

func TestUpdate_ChangesTheVersionUnlessItIsSwitchedNotTo(t *testing.T) {
	t.Parallel()
	nic := bmcsim.FirmwareImage("Simulated NIC", "23.0")
	for _, test := range []struct {
		fault   string
		image   []byte
		state   bmcsim.FlashState
		version string
	}{
		{"no-simple-update", nic, bmcsim.FlashStaged, "23.0"},
		{"no-simple-update", []byte("something else"), bmcsim.FlashFailed, "22.31.6"},
		{"updates-change-nothing", nic, bmcsim.FlashStaged, "22.31.6"},
		{"updates-fail", nic, bmcsim.FlashFailed, "22.31.6"},
	} {
		c := withSettingsFaults(t, test.fault)
		c.equal(c.flash(test.image), test.state)
		c.reboot()
		c.equal([]string{c.FirmwareVersion("NIC1"), c.FirmwareVersion("NIC2")}, []string{test.version, test.version})
	}
	dell := withSettingsFaults(t, "dell-jobs")
	dell.flash(nic)
	dell.equal(len(dell.Boots()), 1)
}
