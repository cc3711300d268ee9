package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The completion codes that the driver decides on.
const (
	codeNoSuchParameter  = 0x80
	codeFRUBusy          = 0x81
	codeBusy             = 0xc0
	codeInvalidCommand   = 0xc1
	codeTimeout          = 0xc3
	codeOutOfSpace       = 0xc4
	codeReservationLost  = 0xc5
	codeInvalidField     = 0xcc
	codeNoResponse       = 0xce
	codeDuplicate        = 0xcf
	codeUpdatingSensors  = 0xd0
	codeUpdatingFirmware = 0xd1
	codeStarting         = 0xd2
	codeNoDestination    = 0xd3
	codeNoPrivilege      = 0xd4
	codeNotInThisState   = 0xd5
	codeUnspecified      = 0xff
)

const (
	adviseNetwork = "Check the address, that IPMI over LAN is enabled on the BMC, and that UDP can reach it from here."
)

// rejection is a failure that keeps the BMC's completion code.
type rejection struct {
	error
	cause error
}

func (r rejection) Unwrap() []error { return []error{r.error, r.cause} }

// codeOf returns the completion code behind err, or zero.
func codeOf(err error) byte {
	var reply *types.ResponseError
	if errors.As(err, &reply) {
		return byte(reply.CompletionCode())
	}
	return 0
}

// isBusy reports that the BMC did nothing, and may do it if asked again.
func isBusy(req request, err error) bool {
	code := codeOf(err)
	return code == codeBusy || code == codeStarting || code == codeFRUBusy && req.command == types.CommandReadFRUData
}

// isInconclusive reports a code by which the BMC says only that it did not get to the end.
func isInconclusive(code byte) bool {
	return slices.Contains([]byte{codeTimeout, codeNoResponse, codeDuplicate, codeUnspecified}, code)
}

// isRejected reports that the BMC said no, and would again if asked at once.
func isRejected(err error) bool { return codeOf(err) != 0 && bmc.FaultOf(err) != bmc.Unreachable }

func (d *driver) fail(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: d.target.Address.String(), Op: op, Message: message, Advice: advice}
}

// failForNow is fail for a request that was not carried out, and that the BMC may take later.
func (d *driver) failForNow(fault bmc.Fault, op, message, advice string) error {
	return &bmc.Error{Fault: fault, Address: d.target.Address.String(), Op: op, Message: message, Advice: advice, Temporary: true}
}

// toError translates the result of an exchange. It passes on none of go-ipmi's text, which may quote a request.
func (d *driver) toError(ctx context.Context, req request, err error) error {
	var network *net.OpError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case bmc.TLSAdvice(err) != "":
		return d.fail(bmc.Untrusted, req.op, bmc.CleanText(err.Error()), bmc.TLSAdvice(err))
	case codeOf(err) != 0:
		return rejection{d.codeError(req, err), err}
	case errors.Is(err, errOnlyV15), errors.Is(err, errWeakSuite):
		return d.fail(bmc.Unsupported, req.op, err.Error(), "Enable IPMI 2.0 with cipher suite 17 or 3 on the BMC.")
	case statusOf(err) != 0:
		return d.failForNow(bmc.Unreachable, req.op, "it answered: "+statusOf(err).String(), "The BMC allows only a few sessions at once. Try again in a minute.")
	case errors.Is(err, errNoReply) && !errors.Is(err, errMalformed):
		return d.fail(bmc.Unreachable, req.op, fmt.Sprintf("no answer within %s", d.transport.RequestTimeout),
			adviseNetwork+" If it is only slow, raise request_timeout.")
	case errors.As(err, &network):
		return d.fail(bmc.Unreachable, req.op, bmc.CleanText(network.Err.Error()), adviseNetwork)
	}
	return d.fail(bmc.BadReply, req.op, errMalformed.Error(), bmc.AdviseFirmware)
}

func (d *driver) codeError(req request, err error) error {
	code := codeOf(err)
	message := fmt.Sprintf("completion code %#02x (%s)", code, types.StrCC(req.command, code))
	switch {
	case isBusy(req, err):
		return d.failForNow(bmc.Unreachable, req.op, message, "The BMC is busy: try again later, and restart it if this continues.")
	case slices.Contains([]byte{codeOutOfSpace, codeUpdatingSensors, codeUpdatingFirmware, codeNoDestination, codeNotInThisState}, code), isInconclusive(code):
		return d.failForNow(bmc.Refused, req.op, message, bmc.AdviseWait)
	case code == codeNoPrivilege:
		return d.fail(bmc.LoginRefused, req.op, message, bmc.AdviseRights)
	case code == codeInvalidCommand, code == codeNoSuchParameter:
		return d.fail(bmc.Unsupported, req.op, message, "Update the BMC's firmware, or use its redfish:// address.")
	}
	return d.fail(bmc.Refused, req.op, message, bmc.AdviseLog)
}

// writeError is explain for a change that was sent: only a plain no shows that it was not carried out.
func (d *driver) writeError(ctx context.Context, req request, outcome error) error {
	err := d.toError(ctx, req, outcome)
	var failure *bmc.Error
	if code := codeOf(outcome); (code == 0 || isInconclusive(code)) && errors.As(err, &failure) && ctx.Err() == nil {
		failure.Fault, failure.Advice, failure.Temporary = bmc.ReplyLost, bmc.AdviseLost, false
	}
	return err
}
