package host

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

func init() { steps[lifecycle.Serve] = step{run: (*runner).serve} }

// serve gives the boot its URLs. It comes before the power-off, so that a mistake costs no downtime.
func (r *runner) serve(ctx context.Context) error {
	if err := r.writer.Boot.Open(ctx); err != nil {
		return err
	}
	if err := r.makeOffers(ctx); err != nil {
		return r.named(problem.Errorf(kindOr(err, problem.CannotServe), "%s. The server was left as it is.", unpunctuated(err)))
	}
	return nil
}

// clients returns the two that fetch a server's files.
func (r *runner) clients() (itsBMC, itself fileserver.Client, err error) {
	address, err := bmc.ParseAddress(r.server.Declared.Address)
	itsBMC = fileserver.Client{BMC: address.Hostname(), Host: r.server.Declared.Host}
	itself = itsBMC
	itself.Booted = true
	return itsBMC, itself, err
}

func (r *runner) makeOffers(ctx context.Context) error {
	itsBMC, itself, err := r.clients()
	if err != nil {
		return err
	}
	source, files := r.writer.Boot, r.env.Files
	if r.goal.PhoneHome != nil {
		if r.offers.call, err = files.OfferCallback(ctx, itself); err != nil {
			return err
		}
	}
	if r.goal.Boot.Installs() {
		return r.offerInstall(ctx)
	}
	if r.goal.Seed != nil {
		volume, err := source.needs.Template.Build(r.values())
		if err != nil {
			return err
		}
		if r.offers.seed, err = files.OfferSeed(ctx, itsBMC, volume, volume.Size()); err != nil {
			return err
		}
	}
	if source.image == nil {
		return nil
	}
	if err := source.image.Check(); err != nil {
		return err
	}
	client, extension := itsBMC, ".iso"
	if r.goal.Boot.Device == hardware.BootHTTP {
		client, extension = itself, firmwareExtension(r.goal.Boot.File)
	}
	r.offers.image, err = files.OfferImage(ctx, client, source.image, extension, r.imageRecorder())
	return err
}

// firmwareExtension returns the extension by which UEFI firmware tells a program from a disk image and a CD.
func firmwareExtension(file string) string {
	if extension := strings.ToLower(filepath.Ext(file)); slices.Contains([]string{".efi", ".img"}, extension) {
		return extension
	}
	return ".iso"
}

// imageRecorder returns what the file server calls before it sends the image. That runs beside the steps, so it has a Host of its own.
func (r *runner) imageRecorder() func(context.Context) error {
	h := r.env.Host(r.server).For(r.writer)
	h.progress = r.progress
	return func(ctx context.Context) error {
		r.offers.imageRead.Store(true)
		return h.UpdateRecord(ctx, editBoot(func(boot *store.PendingBoot) { boot.ImageRead = true }))
	}
}

func (r *runner) values() seed.Values {
	values := seed.Values{Server: r.server}
	if r.offers.call != nil {
		values.PhoneHomeURL = r.offers.call.URL()
	}
	return values
}

func (r *runner) imageURL() string {
	if r.offers.image != nil {
		return r.offers.image.URL()
	}
	return r.values().ImageURL(r.goal.Boot.Image)
}

// offerError returns why the image can no longer be served, or nil.
func (r *runner) offerError() error {
	if r.offers.image == nil || r.offers.image.Err() == nil {
		return nil
	}
	if err := r.offers.image.Err(); problem.Of(err) != "" {
		return err
	}
	return r.named(problem.Errorf(problem.CannotServe, "its image could not be served completely: %v.", r.offers.image.Err()))
}

// checkServed is for a boot that looks finished. It fails if the server cannot have got what the configuration asks for.
func (r *runner) checkServed() error {
	if r.offers.image != nil && !r.installerDone {
		if err := r.writer.Boot.image.Check(); err != nil {
			return cmp.Or(r.offerError(), r.named(problem.Errorf(problem.CannotServe, "it may have booted a broken image: %v.", err)))
		}
	}
	if volume := r.offers.seed; volume != nil && volume.Progress().Bytes == 0 {
		return r.named(problem.Errorf(problem.FileNotRead, "it has come up without its seed, so it may have booted its disk. %s", howFar(volume, "the seed")))
	}
	return nil
}
