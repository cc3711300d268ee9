package control

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	opReadBIOS     = "read the BIOS settings"
	opSetBIOS      = "change the BIOS settings"
	opWithdrawBIOS = "withdraw pending BIOS settings"

	attributesKey   = "Attributes"
	settingsKey     = "@Redfish.Settings"
	settingsTimeKey = "@Redfish.SettingsApplyTime"
	onReset         = "OnReset"

	adviseNoBIOS = "Use the vendor's tools for this server. Some BMCs show the settings only after the machine's first boot, or with a license."
)

// biosEdit is one reading of the BIOS resource, its settings object and its job. Writes go to the settings object.
type biosEdit struct {
	resourceEdit
	bmc.BIOS
	bios resource.Object
	// jobLink is where the job that has not ended is.
	jobLink string
}

// readPart reads what the system links to under key. Its reply has no document if there is none.
func (c *Controller) readPart(ctx context.Context, op, key string) (client.Reply, error) {
	system, err := c.cachedSystem(ctx)
	if err != nil || system.Doc.Link(key) == "" {
		return client.Reply{}, err
	}
	return c.readOptional(ctx, op, system.Doc.Link(key))
}

// readOptional tells a resource that is not there, or not licensed, from a BMC that is starting and answers 404 to everything.
func (c *Controller) readOptional(ctx context.Context, op, link string) (client.Reply, error) {
	got, err := c.Read(ctx, op, link)
	switch {
	case err != nil && got.NeedsLicense():
		return client.Reply{}, c.NewError(bmc.Unsupported, op, c.Message(got), "Install a license for this feature on the BMC.")
	case errors.Is(err, resource.ErrNotFound):
		if _, err := c.ReadSystem(ctx); err != nil {
			return client.Reply{}, err
		}
		if got, err = c.Read(ctx, op, link); errors.Is(err, resource.ErrNotFound) {
			return client.Reply{}, nil
		}
	}
	return got, err
}

// ReadBIOS reads the resource that has the current values.
func (c *Controller) ReadBIOS(ctx context.Context) (resource.Object, error) {
	got, err := c.readPart(ctx, opReadBIOS, "Bios")
	switch {
	case err != nil:
		return nil, c.PublicError(ctx, err)
	case len(got.Doc.Child(attributesKey)) == 0:
		return nil, c.NewError(bmc.Unsupported, opReadBIOS, "it shows no BIOS attributes", adviseNoBIOS)
	}
	return got.Doc, nil
}

// BIOSValues implements bmc.BIOSConfigurer.
func (c *Controller) BIOSValues(ctx context.Context) (bmc.BIOSValues, error) {
	bios, err := c.ReadBIOS(ctx)
	return valuesOf(bios), err
}

// valuesOf leaves out annotations, such as Name@Redfish.AllowableValues.
func valuesOf(doc resource.Object) bmc.BIOSValues {
	values := bmc.BIOSValues(maps.Clone(doc.Child(attributesKey)))
	maps.DeleteFunc(values, func(name string, _ any) bool { return strings.Contains(name, "@") })
	return values
}

// BIOS implements bmc.BIOSConfigurer.
func (c *Controller) BIOS(ctx context.Context) (bmc.BIOS, error) {
	e, err := c.editBIOS(ctx)
	if err != nil {
		return bmc.BIOS{}, err
	}
	return e.BIOS, nil
}

// editBIOS reads the current values again at the end, so that a change that a boot applies meanwhile never looks as if it had been dropped.
func (c *Controller) editBIOS(ctx context.Context) (*biosEdit, error) {
	bios, err := c.ReadBIOS(ctx)
	if err != nil {
		return nil, err
	}
	e := &biosEdit{resourceEdit: resourceEdit{Controller: c, opRead: opReadBIOS, link: bios.Link(settingsKey, "SettingsObject")}, bios: bios}
	if e.link != "" {
		if e.current, err = c.readOptional(ctx, opReadBIOS, e.link); err == nil {
			err = e.findJob(ctx)
		}
		if err != nil {
			return nil, c.PublicError(ctx, err)
		}
		if e.bios, err = c.ReadBIOS(ctx); err != nil {
			return nil, err
		}
	}
	e.Current, e.Pending, e.Writable = valuesOf(e.bios), bmc.BIOSValues{}, e.link != ""
	for name, value := range valuesOf(e.current.Doc) {
		// A full copy shows passwords as null or empty, and may list attributes that are hidden now.
		now, shown := e.Current[name]
		if unreadable := value == nil || now == nil && value == ""; shown && !unreadable && !reflect.DeepEqual(value, now) {
			e.Pending[name] = value
		}
	}
	e.LastFailure = c.Trouble(e.bios.Child(settingsKey))
	return e, nil
}

// findJob looks through a Dell's queue for the one BIOS job that it can have open.
func (e *biosEdit) findJob(ctx context.Context) error {
	queue := e.current.Doc.Link("Oem", "Dell", "Jobs")
	if e.UsesJobs = queue != ""; !e.UsesJobs {
		return nil
	}
	jobs, err := resource.Members(ctx, e.Client, queue)
	for _, job := range jobs {
		if task := e.JobTask(job); job.Text("JobType") == "BIOSConfiguration" && (task.State == bmc.TaskRunning || task.State == bmc.TaskAwaitsRestart) {
			e.Job, e.jobLink = &task, job.Link()
		}
	}
	return err
}

// pendingAmong returns those of the values that are pending.
func (e *biosEdit) pendingAmong(values bmc.BIOSValues) bmc.BIOSValues {
	found := maps.Clone(e.Pending)
	maps.DeleteFunc(found, func(name string, value any) bool { return !reflect.DeepEqual(value, values[name]) })
	return found
}

// SetBIOS implements bmc.BIOSConfigurer.
func (c *Controller) SetBIOS(ctx context.Context, values bmc.BIOSValues) (bmc.Task, error) {
	e, err := c.editBIOS(ctx)
	if err != nil {
		return bmc.Task{}, err
	}
	ours := e.pendingAmong(values)
	switch waiting := len(ours) == len(values); {
	case !e.Writable:
		return bmc.Task{}, c.NewError(bmc.Unsupported, opSetBIOS, "it names no settings object to write them to", "Use the vendor's tools for this server.")
	case waiting && e.Job != nil:
		return *e.Job, nil
	case waiting && !e.UsesJobs, len(values) == 0:
		return bmc.Task{State: bmc.TaskAwaitsRestart}, nil
	case e.Job != nil:
		return bmc.Task{}, e.jobInTheWay(opSetBIOS)
	case e.UsesJobs && len(ours) > 0 && len(ours) == len(e.Pending):
		// An iDRAC makes no job for values that are pending already, and without one they stay pending for good.
		if err := e.clearPending(ctx, opSetBIOS); err != nil {
			return bmc.Task{}, err
		}
		if err := e.refresh(ctx); err != nil {
			return bmc.Task{}, err
		}
	}
	body := resource.Object{attributesKey: values}
	if slices.Contains(e.bios.Texts(settingsKey, "SupportedApplyTimes"), onReset) {
		body[settingsTimeKey] = resource.Object{"ApplyTime": onReset}
	}
	task, err := e.writeSetting(ctx, opSetBIOS, body)
	if err != nil || task.ID != "" || !e.UsesJobs {
		return task, err
	}
	switch err := e.findJob(ctx); {
	case err != nil:
		return bmc.Task{}, c.NewError(bmc.ReplyLost, opSetBIOS, "it named no job, and its queue could not be read", bmc.AdviseLost)
	case e.Job == nil:
		return bmc.Task{}, c.NewError(bmc.Refused, opSetBIOS, "it accepted the values, but created no job to apply them",
			"Clear the pending BIOS values in the BMC's web interface, then try again.")
	}
	return *e.Job, nil
}

// writeSetting sends a PATCH that takes effect at the next start.
func (e *resourceEdit) writeSetting(ctx context.Context, op string, body resource.Object) (bmc.Task, error) {
	req := client.Request{Op: op, Method: http.MethodPatch, Link: e.link, Body: body, Mutates: true}
	got, err := e.patch(ctx, req)
	switch {
	case err != nil:
		return bmc.Task{}, err
	case got.NeedsLicense():
		return bmc.Task{}, e.NewError(bmc.Unsupported, op, e.Message(got), "Install a license for this feature on the BMC.")
	case got.Rejects("already committed"), got.Status == http.StatusConflict:
		return bmc.Task{}, e.TemporaryError(bmc.Refused, op, e.Message(got), "Let the BMC's pending job run, or delete it, then try again.")
	}
	task, err := e.AcceptedTask(req, got)
	if err != nil || strings.Contains(task.ID, "/JID_") {
		return task, err
	}
	// Any other task only stores the values.
	if err := e.CheckWrite(ctx, req, got); err != nil {
		return bmc.Task{}, err
	}
	return bmc.Task{State: bmc.TaskAwaitsRestart}, nil
}

func (e *biosEdit) jobInTheWay(op string) error {
	return e.TemporaryError(bmc.Refused, op, "the BIOS job "+bmc.CleanText(path.Base(e.jobLink))+" has not ended", "Let that job run, or delete it, then try again.")
}
