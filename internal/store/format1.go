package store

import "encoding/json"

// serverFormat1 is the fields of a format 1 server record that format 2 replaced.
type serverFormat1 struct {
	Binding struct {
		Leaving OnRelease `json:"leaving"`
	} `json:"binding"`
	Annotations struct {
		Stage         string  `json:"stage"`
		StageRevision string  `json:"stage_revision"`
		Provisioned   bool    `json:"provisioned"`
		Revision      *string `json:"revision"`
		AwaitingReady bool    `json:"awaiting_ready"`
		PowerOnSent   bool    `json:"power_on_sent"`
		PoweredOn     bool    `json:"powered_on"`
		Media         bool    `json:"media"`
		Touched       bool    `json:"touched"`
		HandingBack   bool    `json:"handing_back"`
	} `json:"annotations"`
}

// migrateFormat1 completes a server that was decoded from a format 1 record. It changes nothing in the store.
func (s *Server) migrateFormat1(data []byte) error {
	var old serverFormat1
	if err := json.Unmarshal(data, &old); err != nil {
		return err
	}
	flags := old.Annotations
	s.MediaInserted = flags.Media
	if flags.PowerOnSent {
		s.Step = &Step{Name: "power_on"}
	}
	if b := s.Binding; b != nil {
		b.Written, b.PoweredOn = flags.Touched, flags.PoweredOn
		if flags.Provisioned {
			b.Install = &Install{Revision: flags.Revision, Adopted: flags.Stage == ""}
		}
		switch {
		case flags.Stage == "armed":
			// Format 1 also said "armed" of an override that was refused. Counting a later start as this boot could
			// reinstall a server whose configuration was changed back.
			b.Boot = &PendingBoot{Stage: BootPrepared, Revision: flags.StageRevision}
		case flags.Stage == "reset_sent":
			b.Boot = &PendingBoot{Stage: BootArmed, Revision: flags.StageRevision}
		case flags.AwaitingReady:
			b.Boot = &PendingBoot{Stage: BootStarted, Revision: flags.StageRevision, HasReadyCheck: true}
		}
		switch {
		case old.Binding.Leaving != "":
			b.Release = &Release{OnRelease: old.Binding.Leaving, Reason: "it left the claim"}
		case flags.HandingBack:
			b.Release = &Release{OnRelease: ReleasePowerOff, Rollback: true, Reason: "the apply that added it did not finish"}
		}
	}
	s.State = s.ImpliedState()
	return nil
}
