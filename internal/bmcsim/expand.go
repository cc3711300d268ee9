package bmcsim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
)

// maxExpanded bounds one reply, since links run in circles.
const maxExpanded = 5000

var (
	expandSyntax   = regexp.MustCompile(`^([.*~])(?:\(\$levels=([1-9][0-9]?)\))?$`)
	expandFeatures = map[string]string{".": "NoLinks", "*": "ExpandAll", "~": "Links"}
)

func fullExpand() object {
	return object{"ExpandAll": true, "Levels": true, "Links": true, "NoLinks": true, "MaxLevels": 3}
}

// expand answers $expand, in exactly the forms that the service root advertises.
func (b *BMC) expand(body object, option string) (object, *reply) {
	features, _ := lookup(b.view(rootPath), "ProtocolFeaturesSupported", "ExpandQuery").(object)
	if features["NoLinks"] != true && features["ExpandAll"] != true && features["Links"] != true {
		return nil, errorReply(http.StatusNotImplemented, "QueryNotSupported", "The service does not support %s.", "$expand")
	}
	match := expandSyntax.FindStringSubmatch(option)
	if match == nil || features[expandFeatures[match[1]]] != true || match[2] != "" && features["Levels"] != true {
		return nil, errorReply(http.StatusBadRequest, "QueryParameterValueFormatError", "The value %q is not supported for %s.", option, "$expand")
	}
	levels, _ := strconv.Atoi(cmp.Or(match[2], "1"))
	if most, _ := strconv.Atoi(fmt.Sprint(features["MaxLevels"])); levels > max(most, 1) {
		return nil, errorReply(http.StatusBadRequest, "QueryParameterOutOfRange", "The value %q is too high for %s.", match[2], "$levels")
	}
	e := expansion{bmc: b, inside: match[1] != ".", outside: match[1] != "~"}
	body = e.properties(body, levels, false)
	if e.count > maxExpanded {
		return nil, errorReply(http.StatusInsufficientStorage, "InsufficientStorage", "The expanded reply is too large.")
	}
	return body, nil
}

type expansion struct {
	bmc             *BMC
	inside, outside bool // Which links to follow: those in a Links object, and the others.
	count           int
}

func (e *expansion) properties(o object, levels int, inLinks bool) object {
	if levels == 0 {
		return o
	}
	expanded := make(object, len(o))
	for key, value := range o {
		expanded[key] = e.value(value, levels, inLinks || key == "Links")
	}
	return expanded
}

func (e *expansion) value(v any, levels int, inLinks bool) any {
	switch v := v.(type) {
	case []any:
		expanded := make([]any, len(v))
		for i, item := range v {
			expanded[i] = e.value(item, levels, inLinks)
		}
		return expanded
	case object:
		path := target(v)
		if len(v) != 1 || path == "" {
			return e.properties(v, levels, inLinks)
		}
		if inLinks && !e.inside || !inLinks && !e.outside || e.count > maxExpanded {
			return v
		}
		if linked := e.bmc.view(path); linked != nil {
			e.count++
			linked, _ = e.bmc.page(linked, path, nil) // Only a query can be refused.
			return e.properties(linked, levels-1, false)
		}
	}
	return v
}
