package bmcsim

import "slices"

const httpURIKey = "HttpBootUri"

// addImageBoot gives the built-in system the ways to boot that m does not leave out.
func (t tree) addImageBoot(m Machine) {
	if !m.NoMedia {
		t.addMedia()
	}
	targets := slices.DeleteFunc(texts(t[SystemPath], "Boot", targetKey+allowable), func(target string) bool {
		return target == "UefiHttp" && m.NoHTTPBoot || target == Setup && m.NoSetup
	})
	t[SystemPath] = with(t[SystemPath], array(targets...), "Boot", targetKey+allowable)
	if !m.NoHTTPBoot && !m.NoHTTPBootURI {
		t[SystemPath] = with(t[SystemPath], nil, "Boot", httpURIKey)
	}
}

// SetHTTPBootURI changes HttpBootUri without a write. It outlasts boots, as a setting does.
func (s *System) SetHTTPBootURI(uri string) {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	s.httpURI = uri
	s.version++
}

// withImageBoot shows the HTTP boot URI, where body has one, and the target that CdIsPhysical adds.
func (s *System) withImageBoot(body object) object {
	boot, _ := body["Boot"].(object)
	if _, has := boot[httpURIKey]; has && s.httpURI != "" {
		body = with(body, s.httpURI, "Boot", httpURIKey)
	} else if has {
		body = with(body, nil, "Boot", httpURIKey)
	}
	if targets := texts(boot, targetKey+allowable); (s.bmc.faults.CdIsPhysical || s.bmc.faults.UsbCdIsPhysical) && targets != nil && !slices.Contains(targets, "UsbCd") {
		body = with(body, array(append(targets, "UsbCd")...), "Boot", targetKey+allowable)
	}
	return body
}

// requestedHTTPURI returns the URI that a PATCH sets, which null and "" clear.
func requestedHTTPURI(patch object) (uri string, named bool) {
	boot, _ := patch["Boot"].(object)
	_, named = boot[httpURIKey]
	return text(boot, httpURIKey), named
}
