package seed

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const maxFiles = 64

var (
	validLabel = regexp.MustCompile(`^[A-Za-z0-9_-]([A-Za-z0-9_ -]{0,9}[A-Za-z0-9_-])?$`)
	validPath  = regexp.MustCompile(`^([A-Za-z0-9_$][A-Za-z0-9_$.@+-]{0,63}/){0,7}[A-Za-z0-9_$][A-Za-z0-9_$.@+-]{0,63}$`)
)

// Check fails if no server could be given this seed and image URL, or if phone_home would wait for a call that nothing makes. seed may be nil.
func Check(seed *store.Seed, image string, phoneHome bool) error {
	if seed != nil {
		if err := checkFiles(seed); err != nil {
			return err
		}
	}
	t := NewTemplate(seed, image)
	if err := CheckKnown(seed); err != nil {
		return err
	}
	if err := checkFormat(t.files[userData]); err != nil {
		return err
	}
	if err := t.checkPhoneHome(phoneHome); err != nil || seed == nil {
		return err
	}
	_, err := t.Build(Values{Server: &store.Server{}})
	return err
}

// CheckKnown is the part of Check that holds for a seed of which only some files are known yet.
func CheckKnown(seed *store.Seed) error {
	files := NewTemplate(seed, "").files
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := CheckPlaceholders(files[name]); err != nil {
			return fmt.Errorf("in the seed's file %s, %w", name, err)
		}
	}
	return nil
}

func checkFiles(seed *store.Seed) error {
	_, hasUserData := seed.Files[userData]
	switch {
	case seed.UserData == nil && (seed.Label == "" || len(seed.Files) == 0):
		return errors.New("a seed without user data needs a `label` and `files`, such as ks.cfg on OEMDRV")
	case seed.Label != "" && !validLabel.MatchString(seed.Label):
		return errors.New("`seed.label` must be at most 11 letters, digits, spaces, - and _, as a FAT volume's label is")
	case seed.UserData != nil && seed.Label != "" && seed.Label != noCloudLabel && seed.Label != strings.ToUpper(noCloudLabel):
		return errors.New("cloud-init reads user data only from a volume labelled cidata or CIDATA. Remove `seed.label`")
	case seed.UserData != nil && hasUserData:
		return errors.New("the user data is given twice: once as an attribute, and once as the seed's file user-data. Keep one")
	case len(seed.Files) > maxFiles:
		return fmt.Errorf("the seed has %d files, and the limit is %d. Put them in an archive", len(seed.Files), maxFiles)
	}
	size := 0
	if seed.UserData != nil {
		size = len(*seed.UserData)
	}
	for _, name := range slices.Sorted(maps.Keys(seed.Files)) {
		if !validPath.MatchString(name) || strings.Contains(name+"/", "./") {
			return fmt.Errorf("%.80q cannot be the name of a seed's file. Use a relative path such as combustion/script: at most 8 parts, "+
				"each of at most 64 letters, digits and . _ - + @ $, with no dot at either end", name)
		}
		size += len(seed.Files[name])
	}
	if size > MaxBytes {
		return fmt.Errorf("the seed's files total %d bytes, and the limit is 4 MiB. Have the server download the large ones", size)
	}
	return nil
}

func (t *Template) checkPhoneHome(phoneHome bool) error {
	const advice = "Call {{" + phoneHomeURL + "}} where the installation ends, or use `ready_check` in place of `phone_home`"
	switch {
	case !phoneHome && t.placesPhoneHome():
		return errors.New("{{" + phoneHomeURL + "}} needs `phone_home = {}`")
	case !phoneHome || t.placesPhoneHome():
		return nil
	case !t.generates(vendorData):
		return errors.New("nothing would call the `phone_home` URL, because the call is only generated automatically with `user_data`. " + advice)
	}
	switch config := documentOf(t.files[userData]); {
	case config.turnsVendorDataOff():
		return errors.New("the user data turns vendor data off, and with it the call that `phone_home` waits for. " + advice)
	case config.has("phone_home"):
		return errors.New("the user data has a phone_home of its own, which replaces the one that `phone_home` waits for. " + advice)
	case config.has("autoinstall"):
		return errors.New("with autoinstall, the generated call for `phone_home` would come from the live installer, before it has installed anything. " + advice)
	}
	return nil
}
