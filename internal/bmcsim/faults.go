package bmcsim

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Faults are the ways in which a BMC misbehaves; each field's help tag says how.
// A field whose help starts "the next N" counts down as the fault happens.
type Faults struct {
	Dead                bool `fault:"dead" help:"resets every connection at once"`
	Hangs               bool `fault:"hangs" help:"takes requests and never answers or carries them out"`
	DropConnections     int  `fault:"drop-connections" help:"the next N requests lose their connection and are not carried out"`
	Busy                int  `fault:"busy" help:"the next N requests get 503 with Retry-After"`
	BusyWrites          int  `fault:"busy-writes" help:"the next N writes get 503 with Retry-After"`
	RetryAfter          int  `fault:"retry-after" help:"Retry-After asks for N seconds, not 1"`
	FailsWrites         bool `fault:"fails-writes" help:"answers every write with 500"`
	HTMLLoginPage       bool `fault:"html-login-page" help:"answers everything with 200 and a web page"`
	Redirects           bool `fault:"redirects" help:"redirects every method to the path with a trailing slash, with 301"`
	Redirects308        bool `fault:"redirects-308" help:"redirects in the same way, with 308"`
	ErrorInSuccess      bool `fault:"error-in-success" help:"puts an error object in the 200 reply to a write"`
	Tasks               bool `fault:"tasks" help:"answers a write with 202 and a task, which has ended by the second poll"`
	TasksFail           bool `fault:"tasks-fail" help:"answers a write with 202 and a task that fails, and does nothing"`
	ErrorsInMessageOnly bool `fault:"errors-in-message-only" help:"explains an error only in error.message, beside a bare GeneralError"`
	PlainTextErrors     bool `fault:"plain-text-errors" help:"explains an error in plain text"`

	LoseResetReplies        int  `fault:"lose-reset-replies" help:"the next N resets are carried out and lose their reply"`
	LoseResets              int  `fault:"lose-resets" help:"the next N resets lose their connection and are not carried out"`
	ResetConflicts          int  `fault:"reset-conflicts" help:"the next N resets are refused with 409, as too soon after the last"`
	ResetsNotReady          int  `fault:"resets-not-ready" help:"the next N resets are refused with 400, for the system's present state"`
	ResetsBusy              int  `fault:"resets-busy" help:"the next N resets are refused with 500, as another is in progress"`
	IgnoresResets           bool `fault:"ignores-resets" help:"accepts a reset and does nothing"`
	IgnoresGracefulShutdown bool `fault:"ignores-graceful-shutdown" help:"accepts a graceful shutdown or restart, or the power button, and stays on"`
	ShutdownNeverEnds       bool `fault:"shutdown-never-ends" help:"stays in PoweringOff after a graceful shutdown, until power is cut"`
	StalePower              bool `fault:"stale-power" help:"shows the old power state until the change is over"`
	SameStateIs400          bool `fault:"same-state-is-400" help:"refuses a reset to the present state with 400, not 409"`
	ResetTypesInActionInfo  bool `fault:"reset-types-in-action-info" help:"lists reset types only behind @Redfish.ActionInfo"`
	ResetTypesUnlisted      bool `fault:"reset-types-unlisted" help:"does not list its reset types"`
	LacksOn                 bool `fault:"lacks-on" help:"allows ForceOn in place of On"`
	LacksForceOff           bool `fault:"lacks-force-off" help:"does not allow ForceOff"`
	RefusesIfMatchOnAction  bool `fault:"refuses-if-match-on-action" help:"answers a reset that has If-Match with 412"`
	OSNeverUp               bool `fault:"os-never-up" help:"the operating system never answers"`
	Halted                  bool `fault:"halted" help:"reads Paused and StandbyOffline while on, and the operating system never answers"`
	Sleeping                bool `fault:"sleeping" help:"reads Sleeping while on, and the operating system never answers"`

	DropsOverride           bool `fault:"drops-override" help:"accepts a boot override and forgets it"`
	RefusesBootInPOST       bool `fault:"refuses-boot-in-post" help:"refuses boot settings from power-on until the boot delay is over, and in BIOS setup"`
	StillInPOST             int  `fault:"still-in-post" help:"the next N boot settings are refused as during POST, even while off"`
	RefusesDisabledWithNone bool `fault:"refuses-disabled-with-none" help:"refuses to set an override to Disabled and None together"`
	ModeWriteStartsJob      bool `fault:"mode-write-starts-job" help:"a written boot mode starts a job, which blocks boot settings until the next boot"`
	ResetsOmittedMode       bool `fault:"resets-omitted-mode" help:"falls back to Legacy when boot settings leave the mode out"`
	BootOnSettingsOnly      bool `fault:"boot-on-settings-only" help:"takes and shows an override only on the @Redfish.Settings object"`
	GzipETag                bool `fault:"gzip-etag" help:"adds -gzip to its ETag and refuses that spelling"`
	RequiresIfMatch         bool `fault:"requires-if-match" help:"answers a PATCH without If-Match with 428"`
	StaleETags              int  `fault:"stale-etags" help:"the next N PATCHes with If-Match find that the ETag has just changed"`
	RefusesOwnETag          bool `fault:"refuses-own-etag" help:"answers a PATCH with 412 to its own ETag, in every spelling"`
	NeedsBootMode           bool `fault:"needs-boot-mode" help:"refuses boot settings that leave the mode out, and names it"`
	AlwaysContinuous        bool `fault:"always-continuous" help:"keeps every override for all boots, and refuses Disabled with 400 and None with 500"`

	RefusesBasicAuth        bool `fault:"refuses-basic-auth" help:"takes sessions only"`
	MaxSessions             int  `fault:"max-sessions" help:"answers a login with 503 while N sessions are open"`
	SessionRequests         int  `fault:"session-requests" help:"drops each session after N requests"`
	AbsoluteSessionLocation bool `fault:"absolute-session-location" help:"gives a session's Location as an absolute URL"`
	NoSessionLocation       bool `fault:"no-session-location" help:"gives a session no Location header"`
	SessionsAtRoot          bool `fault:"sessions-at-root" help:"logs in only at /redfish/v1/Sessions"`
	Occasional401           bool `fault:"occasional-401" help:"answers every tenth good login with 401, and offers Basic every other time"`
	PasswordExpired         bool `fault:"password-expired" help:"takes the login, and answers with 403 until the password is changed"`

	CdIsPhysical        bool `fault:"cd-is-physical" help:"means the physical drive by Cd, and virtual media by UsbCd"`
	RefusesInserted     bool `fault:"refuses-inserted" help:"refuses Inserted and WriteProtected in InsertMedia"`
	KeepsImageName      bool `fault:"keeps-image-name" help:"still shows the image after an eject"`
	MediaByPatch        bool `fault:"media-by-patch" help:"has no media actions, and takes an image by PATCH, on its last CD slot only"`
	MediaReadOnly       bool `fault:"media-read-only" help:"has no media actions, and allows no PATCH of a slot"`
	MediaOnSystem       bool `fault:"media-on-system" help:"links to virtual media from the system only, not from the manager"`
	MediaOnBoth         bool `fault:"media-on-both" help:"links to virtual media from both the system and the manager"`
	EmptyTransferFields bool `fault:"empty-transfer-fields" help:"shows an empty transfer method and protocol, and refuses them if they are sent back"`
	NeedsProtocol       bool `fault:"needs-protocol" help:"refuses an image that comes without TransferProtocolType"`
	EmptyEjectFails     bool `fault:"empty-eject-fails" help:"answers an eject of an empty slot with 500"`
	RefusesImages       bool `fault:"refuses-images" help:"refuses every image, and repeats its URL in the error"`
	DropsImages         bool `fault:"drops-images" help:"accepts an image, or a change of HttpBootUri, and forgets it"`
	SlowMedia           int  `fault:"slow-media" help:"the next N reads of a slot with an image show it as not yet inserted"`
	MediaUnlicensed     bool `fault:"media-unlicensed" help:"answers every request for virtual media with 403, for want of a licence"`
	MediaBusy           bool `fault:"media-busy" help:"answers every request for virtual media with 503"`
	NeedsShareLogin     bool `fault:"needs-share-login" help:"refuses an image that comes without UserName and Password"`
	ConsoleSlotsFirst   bool `fault:"console-slots-first" help:"keeps all CD slots but the last for its console, and answers an image for them with 400"`
	FailsInserts        int  `fault:"fails-inserts" help:"the next N images get 500, as just after an eject"`
	OneMedium           bool `fault:"one-medium" help:"holds one image at a time, and refuses a second"`
	SwapsMedia          bool `fault:"swaps-media" help:"holds one image at a time, and ejects it to take a second"`
	CdNeedsAttributes   bool `fault:"cd-needs-attributes" help:"is an older Dell, which boots virtual media only by its manager's attributes"`
	CdNeverVirtual      bool `fault:"cd-never-virtual" help:"is an older Dell without those attributes, so virtual media cannot be booted"`
	MediaDetached       bool `fault:"media-detached" help:"is a Dell that shows an image as inserted, and keeps it from the host"`
	UsbCdIsPhysical     bool `fault:"usb-cd-is-physical" help:"is a Supermicro ARS-111GL-NHR, which lists UsbCd too and boots virtual media only by Cd"`

	NoSecondSlot     bool `fault:"no-second-slot" help:"has one virtual media slot, for a CD, and so none for a seed"`
	VerifiesMediaTLS bool `fault:"verifies-media-tls" help:"verifies the certificate of an image on loopback, and trusts none"`
	MediaUnreachable bool `fault:"media-unreachable" help:"cannot reach an image on loopback, and refuses to insert it"`
	NeverFetches     bool `fault:"never-fetches" help:"accepts an image on loopback and never connects to it, so the machine boots its disk"`
	NeverPhonesHome  bool `fault:"never-phones-home" help:"the operating system never phones home"`

	RSAKeyExchangeOnly bool `fault:"rsa-key-exchange-only" help:"offers no cipher with forward secrecy"`
	TLS10Only          bool `fault:"tls-1.0-only" help:"speaks only TLS 1.0"`
	SelfSigned         bool `fault:"self-signed" help:"has a certificate of its own, which the fleet's CA did not sign"`
	AncientCertificate bool `fault:"ancient-certificate" help:"has an expired, self-signed SHA-1 certificate with a 1024-bit key, a negative serial number and no host name"`

	NoExpand       bool `fault:"no-expand" help:"does not advertise $expand, and refuses it"`
	IgnoresExpand  bool `fault:"ignores-expand" help:"advertises $expand and ignores it"`
	PageSize       int  `fault:"page-size" help:"pages collections, N members at a time"`
	BareNextLink   bool `fault:"bare-next-link" help:"names the next page in @odata.nextLink; one member a page unless page-size is set"`
	BaseboardFirst bool `fault:"baseboard-first" help:"lists a GPU baseboard as its first system"`
	BaseboardBusy  bool `fault:"baseboard-busy" help:"lists that baseboard, and answers it with 503"`
	NotANumber     bool `fault:"not-a-number" help:"writes N/A for temperatures, speeds and drive sizes"`
	EscapedLinks   bool `fault:"escaped-links" help:"has %23 in its links to processors, DIMMs, drives and NICs"`

	AbsentParts     bool `fault:"absent-parts" help:"lists an empty socket, DIMM slot and drive bay as members"`
	DeadLinks       bool `fault:"dead-links" help:"lists a system and parts that answer 404"`
	RepeatsMAC      bool `fault:"repeats-mac" help:"lists one MAC twice"`
	MACNotAvailable bool `fault:"mac-not-available" help:"lists a port whose MAC reads Not Available"`
	SlashedLinks    bool `fault:"slashed-links" help:"ends every link with a slash"`
	NoBootOverride  bool `fault:"no-boot-override" help:"shows no boot override"`

	MACsOnAdapterPorts bool `fault:"macs-on-adapter-ports" help:"lists no EthernetInterfaces, and has its MACs on the ports of the chassis's adapter"`
	GPUsInOEMList      bool `fault:"gpus-in-oem-list" help:"lists GPUs only in its own PCIDevices collection, beside the embedded video"`
	ServiceTagInSKU    bool `fault:"service-tag-in-sku" help:"has the service tag in SKU, and the board's serial number in SerialNumber"`
	HidesFailedDrive   bool `fault:"hides-failed-drive" help:"has a critical drive under a controller and a system that report OK"`
	RepeatsLogLink     bool `fault:"repeats-log-link" help:"answers every page of its event log with the whole log and the same next link"`

	TruncatedJSON      int  `fault:"truncated-json" help:"the next N reads get half of their JSON"`
	DeepNesting        bool `fault:"deep-nesting" help:"answers reads with 100,000 nested arrays"`
	HugeReplies        bool `fault:"huge-replies" help:"answers reads with 4 GiB"`
	GzipBomb           bool `fault:"gzip-bomb" help:"answers reads with 4 GiB in gzip, asked for or not"`
	SlowDrip           bool `fault:"slow-drip" help:"answers reads a byte at a time, without end"`
	EndlessPaging      bool `fault:"endless-paging" help:"gives every page of a collection a next one"`
	ControlCharacters  bool `fault:"control-characters" help:"puts control characters in names, versions and messages"`
	LinksElsewhere     bool `fault:"links-elsewhere" help:"links to its parts, sensors and logs on another port"`
	ActionsElsewhere   bool `fault:"actions-elsewhere" help:"has the targets of its actions on another port"`
	RedirectsElsewhere bool `fault:"redirects-elsewhere" help:"redirects reads to another port"`
	LocationsElsewhere bool `fault:"locations-elsewhere" help:"gives sessions and tasks a Location on another port"`
}

// FaultInfo describes a fault that Faults.Set accepts.
type FaultInfo struct {
	Name, Help string
	// TakesNumber is true for a fault that is written "name=N".
	TakesNumber bool
}

// AllFaults describes the fields of Faults, in their order.
func AllFaults() []FaultInfo { return describeFaults[Faults]() }

func describeFaults[F any]() []FaultInfo {
	var all []FaultInfo
	for field := range reflect.TypeFor[F]().Fields() {
		all = append(all, FaultInfo{field.Tag.Get("fault"), field.Tag.Get("help"), field.Type.Kind() == reflect.Int})
	}
	return all
}

// Set switches on one fault, written as "dead" or "busy=3".
func (f *Faults) Set(fault string) error { return setFault(f, fault) }

func setFault[F any](f *F, fault string) error {
	name, value, hasValue := strings.Cut(fault, "=")
	name = strings.TrimSpace(name)
	for i, info := range describeFaults[F]() {
		if info.Name != name {
			continue
		}
		field := reflect.ValueOf(f).Elem().Field(i)
		if !info.TakesNumber {
			if hasValue {
				return fmt.Errorf("fault %s takes no value", name)
			}
			field.SetBool(true)
			return nil
		}
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || n < 1 {
			return fmt.Errorf("fault %s needs a number above 0, as in %s=3", name, name)
		}
		field.SetInt(int64(n))
		return nil
	}
	return fmt.Errorf("there is no fault named %q", name)
}

// Faults returns the present faults, with what is left of each count.
func (b *BMC) Faults() Faults {
	b.mu.Lock()
	defer b.unlock()
	return b.faults
}

// SetFaults replaces all faults; the zero value repairs the BMC. Requests that
// were hanging lose their connection once Hangs is off.
func (b *BMC) SetFaults(faults Faults) {
	b.mu.Lock()
	defer b.unlock()
	if b.faults.Hangs && !faults.Hangs {
		close(b.hangEnded)
		b.hangEnded = make(chan struct{})
	}
	b.faults = faults
	if faults.Dead {
		b.dropConnections()
	}
	b.syncOS()
}

// consumeFault uses up one of a counted fault, if any is left.
func consumeFault(left *int) bool {
	if *left <= 0 {
		return false
	}
	*left--
	return true
}
