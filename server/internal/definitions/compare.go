package definitions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/warrenmq/warren/server/internal/topology"
	"github.com/warrenmq/warren/storage/model"
)

const differs = "%s is %s here and %s in the file"

func (p *planner) compareExchanges(s subject, wanted, present model.Exchange) {
	settings := func(e model.Exchange) map[string]string {
		return map[string]string{
			"type": fmt.Sprintf("%q", e.Type), "alternate_exchange": fmt.Sprintf("%q", e.Alternate),
			"durable": fmt.Sprint(e.Durable), "auto_delete": fmt.Sprint(e.AutoDelete), "internal": fmt.Sprint(e.Internal),
		}
	}
	want, have := settings(wanted), settings(present)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if want[name] != have[name] {
			p.conflicts.add(s, differs, name, have[name], want[name])
		}
	}
}

// compareQueues keeps an operator's edits, as a redeclare does.
func (p *planner) compareQueues(s subject, wanted, present model.QueueSettings) {
	wanted.Exclusive, wanted.RateLimit = new(false), wanted.RateLimit.InForce()
	want, have := settingsByName(wanted), settingsByName(present.InForce())
	for _, name := range topology.FixedSettings {
		if want, have := string(want[name]), string(have[name]); want != have {
			p.conflicts.add(s, differs, name, cmp.Or(have, "unset"), cmp.Or(want, "unset"))
		}
		delete(want, name)
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if want, have := string(want[name]), string(have[name]); want != have {
			p.warnings.add(s, differs+", and stays as it is", name, cmp.Or(have, "unset"), want)
		}
	}
}

func settingsByName(settings model.QueueSettings) (byName map[string]json.RawMessage) {
	// Neither can fail: settings are plain data.
	text, _ := json.Marshal(settings)
	_ = json.Unmarshal(text, &byName)
	return byName
}
