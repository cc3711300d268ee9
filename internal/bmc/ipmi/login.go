package ipmi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// The kinds of login. Some BMCs want an administrator for the boot flags, so that comes first.
const (
	asAdministrator = "administrator"
	asOperator      = "operator"
)

const (
	maxUsernameBytes, maxPasswordBytes = 16, 20
	// A login that gets no answer may still have been counted, so it is given long, and repeated only once.
	loginTimeout        = 5 * time.Second
	maxUnansweredLogins = 2
)

// cipherSuites are those that both authenticate and encrypt, best first.
var cipherSuites = []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3}

// logIn opens a session, while no other Conn tries the same account.
func (d *driver) logIn(ctx context.Context, timeout time.Duration) (err error) {
	login, account := d.target.Credentials, d.transport.Account
	req := request{op: "log in"}
	if len(login.Username) > maxUsernameBytes || len(login.Password) > maxPasswordBytes {
		return d.fail(bmc.LoginRefused, req.op, "IPMI takes user names of at most 16 bytes and passwords of at most 20",
			"Give the BMC's user a shorter name and password, or use the BMC's redfish:// address.")
	}
	if err := account.BeginLogin(ctx); err != nil {
		return err
	}
	var outage error
	defer func() { account.EndLogin(outage) }()
	for deadline := time.Now().Add(timeout); !account.State().Blocked; {
		kind, level := asAdministrator, types.PrivilegeLevelAdministrator
		if cmp.Or(account.State().Login, d.target.Profile.Login) == asOperator {
			kind, level = asOperator, types.PrivilegeLevelOperator
		}
		d.session, err = d.open(ctx, deadline, level)
		switch status := statusOf(err); {
		case err == nil:
			account.RecordSuccess(kind)
			return nil
		case errors.Is(err, client.ErrRAKPAuthentication), status == types.RmcpStatusCodeInvalidIntegrityCheckValue:
			account.RecordFailure("the password is wrong", "")
		case kind == asAdministrator && (status == types.RmcpStatusCodeInvalidRole || status == types.RmcpStatusCodeUnauthorizedRoleOfPriLevel):
			account.RecordFailure("the user is not an administrator", asOperator)
		case status != 0 && !isFull(status) && status != types.RmcpStatusCodeInvalidSessionID && status != types.RmcpStatusCodeInactiveSessionID:
			account.RecordFailure("it answered: "+status.String(), "")
		case codeOf(err) != 0 && !bmc.IsTemporary(d.codeError(req, err)):
			account.RecordFailure("the user is not an operator or an administrator", "")
		default:
			if err = d.toError(ctx, req, err); bmc.FaultOf(err) == bmc.Unreachable {
				outage = err
			}
			return err
		}
	}
	return d.fail(bmc.LoginRefused, "log in as "+login.User(), account.State().Refusal,
		"Check the user name and password in the provider's credentials, and that the user may use IPMI over LAN. No more logins were tried, to avoid locking the account.")
}

// open starts again when there is no reply, as a late reply to one step would be mistaken for the reply to its retry.
func (d *driver) open(ctx context.Context, deadline time.Time, level types.PrivilegeLevel) (*session, error) {
	suites, unansweredLogins := slices.Clone(cipherSuites), 0
	for wait := replyTimeout; ; {
		s, err := d.dial(ctx, suites[0], level)
		if err != nil {
			return nil, err
		}
		within := func(wait time.Duration) time.Duration { return min(wait, time.Until(deadline)) }
		if err = s.probe(ctx, within(wait)); err != nil {
			wait *= 2
		} else if err = s.negotiate(ctx, within(wait), suites[0]); errors.Is(err, errNoReply) {
			// Some BMCs ignore a suite that they do not know.
			suites, wait = append(suites[1:], suites[0]), wait*2
		} else if err == nil {
			if err = s.authenticate(ctx, within(max(wait, loginTimeout))); err != nil {
				unansweredLogins++
			} else if err = s.setPrivilege(ctx, within(max(wait, loginTimeout)), level); err == nil {
				return s, nil
			} else {
				_ = s.close(context.WithoutCancel(ctx), closeTimeout)
			}
		}
		_ = s.socket.Close()
		switch {
		case errors.Is(err, errWeakSuite) && len(suites) > 1:
			suites = suites[1:]
		case !errors.Is(err, errNoReply), ctx.Err() != nil, within(wait) <= 0, unansweredLogins == maxUnansweredLogins:
			return nil, err
		}
	}
}

func statusOf(err error) types.RmcpStatusCode {
	var rejection *types.RmcpStatusError
	if errors.As(err, &rejection) {
		return rejection.StatusCode()
	}
	return 0
}

func isFull(status types.RmcpStatusCode) bool {
	return status == types.RmcpStatusCodeNoResToCreateSess || status == types.RmcpStatusCodeNoResToCreateSessAtRole
}
