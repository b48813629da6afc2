package definitions

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

// The first vhost of each broker.
const (
	rabbitVhost  = model.RabbitVhost
	defaultVhost = model.DefaultVhost
)

// file is what a definitions file asks for, in Warren's terms.
type file struct {
	users  table[user]
	vhosts map[string]*vhost

	warnings    notes
	unsupported notes
	// lostBindings are those that go with a queue, an exchange or a vhost if it is left out.
	lostBindings map[subject][]string

	// home takes the entries that name no vhost.
	home string
	// listsDefault keeps "/" from becoming "default", which would merge two tenants.
	listsDefault bool
	isOwnExport  bool
}

type vhost struct {
	name        string
	exchanges   table[wantedExchange]
	queues      table[wantedQueue]
	bindings    table[model.Binding]
	permissions table[model.PermissionDefinition]
	schedules   table[model.ScheduleDefinition]

	defaultQueueType           string
	policies, operatorPolicies []policy
	// leftOut are the queues and exchanges that take their bindings with them.
	leftOut map[end]bool
	barred  map[string]bool
}

type wantedExchange struct {
	model.Exchange
	statesAlternate bool
}

// wantedQueue has the settings that a new queue would get, and what an update needs to know besides.
type wantedQueue struct {
	model.QueueDefinition
	// impliesOverflow says that the overflow is only RabbitMQ's default for a limit.
	impliesOverflow bool
	// liftsDeliveryLimit says that the file states that there is none.
	liftsDeliveryLimit bool
}

// end is a binding's source or destination.
type end struct{ kind, name string }

// table holds a section's entries by name.
type table[T any] map[string]T

// add accepts an entry that is repeated, as in merged files, but not one that is contradicted.
func (t table[T]) add(entry object, name string, value T) {
	if earlier, repeated := t[name]; repeated && !reflect.DeepEqual(earlier, value) {
		entry.document.fail(entry.pointer, "defines "+strconv.Quote(name)+" again, and differently. Keep one of the two")
	}
	t[name] = value
}

func sortedValues[M ~map[string]T, T any](byName M) []T {
	values := make([]T, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// read translates a file. Its result does not depend on what the broker holds.
func read(content []byte, options Options) (*file, error) {
	doc := &document{text: text.Decode(content)}
	if err := text.CheckJSON(doc.text); err != nil {
		return nil, model.Errorf(model.InvalidRequest, "The file is %s.", err)
	}
	root := jsontext.Value(bytes.TrimSpace(doc.text))
	if root.Kind() != '{' {
		doc.fail("", "must be an object, not "+kindOf(root))
	}
	f := &file{users: table[user]{}, vhosts: map[string]*vhost{}, lostBindings: map[subject][]string{}}
	f.readSections(doc.object("", root), options)
	if doc.fault != nil {
		return nil, doc.fault
	}
	if options.SkipUnsupported {
		f.nameLostBindings()
	}
	if options.Vhost != "" {
		if err := f.narrowTo(options.Vhost); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(f.vhosts, func(name string, _ *vhost) bool { return model.CheckName("name", name) != nil })
	if len(f.unsupported) > 0 && !options.SkipUnsupported {
		lines := f.unsupported.lines()
		refusal := model.Errorf(model.Unsupported,
			"Nothing was imported, because Warren cannot honour all of the file. Change it, or leave these out with skip_unsupported: %s.",
			firstFew(lines, "; "))
		refusal.Unsupported = lines
		return nil, refusal
	}
	return f, nil
}

func (f *file) readSections(root object, options Options) {
	keys := len(root.members)
	f.isOwnExport = string(root.members["product_name"]) == strconv.Quote(product)
	f.readVhosts(root)
	readAll := func(section string, readEntry func(object)) {
		for entry := range root.entries(section) {
			readEntry(entry)
		}
	}
	// Policies come before what they apply to, and that before its bindings.
	readAll("parameters", f.readParameter)
	readAll("policies", f.readPolicy)
	for _, v := range sortedValues(f.vhosts) {
		v.policies, v.operatorPolicies = f.usablePolicies(v.policies), f.usablePolicies(v.operatorPolicies)
	}
	readAll("exchanges", f.readExchange)
	readAll("queues", f.readQueue)
	readAll("warren_generated_queues", f.readGeneratedQueue)
	readAll("bindings", f.readBinding)
	readAll("warren_generated_bindings", f.readBinding)
	readAll("warren_schedules", f.readSchedule)
	if options.Vhost == "" {
		readAll("global_parameters", f.readGlobalParameter)
		readAll("users", f.readUser)
		readAll("permissions", f.readPermission)
		readAll("topic_permissions", f.readTopicPermission)
	} else {
		for _, section := range []string{"global_parameters", "users", "permissions", "topic_permissions"} {
			if value := root.take(section); value != nil && !isEmpty(value) {
				f.warnings.add(about("section", section, ""), "left out, since an import into one vhost takes only topology")
			}
		}
	}
	root.drop("rabbit_version", "rabbitmq_version", "product_name", "product_version",
		"rabbitmq_definition_format", "original_cluster_name", "explanation")
	if keys > 0 && len(root.members) == keys {
		root.document.fail("", "has no section of RabbitMQ's definitions, such as queues or users. Its first key is "+strconv.Quote(root.unread()[0]))
	}
	f.warnOfUnread(root, subject{name: "the file"})
}

func (f *file) readVhosts(root object) {
	listed := slices.Collect(root.entries("vhosts"))
	names := make([]string, len(listed))
	for i, entry := range listed {
		names[i] = entry.requiredText("name")
	}
	f.listsDefault = slices.Contains(names, defaultVhost)
	for i, entry := range listed {
		v := f.vhost(names[i])
		f.readVhostDetails(entry, v)
		f.warnOfUnread(entry, subject{"settings", v.name})
	}

	// The export of one vhost has its details at the top.
	original := root.text("original_vhost_name")
	f.home = cmp.Or(original, defaultVhost)
	if original != "" || root.members["metadata"] != nil {
		f.readVhostDetails(root, f.vhost(f.home))
	}
	root.drop("limits", "description")
}

func (f *file) readVhostDetails(details object, v *vhost) {
	v.defaultQueueType = cmp.Or(details.object("metadata").text("default_queue_type"), details.text("default_queue_type"))
	if limits := details.take("limits"); limits != nil && !isEmpty(limits) {
		f.warnOfLimits(v)
	}
	details.drop("description", "tags", "tracing")
}

// vhost finds or adds the vhost that has this name in the file.
func (f *file) vhost(name string) *vhost {
	if name == rabbitVhost && !f.listsDefault {
		name = defaultVhost
	}
	if v := f.vhosts[name]; v != nil {
		return v
	}
	if name == rabbitVhost {
		f.warnings.add(about("vhost", name, ""), "keeps its name, since the file also lists a vhost %q", defaultVhost)
	}
	f.check(about("vhost", name, ""), model.CheckName("its name", name))
	f.vhosts[name] = newVhost(name)
	return f.vhosts[name]
}

func newVhost(name string) *vhost {
	return &vhost{
		name:      name,
		exchanges: table[wantedExchange]{}, queues: table[wantedQueue]{},
		bindings: table[model.Binding]{}, permissions: table[model.PermissionDefinition]{},
		schedules: table[model.ScheduleDefinition]{}, leftOut: map[end]bool{}, barred: map[string]bool{},
	}
}

func (f *file) vhostOf(entry object) *vhost { return f.vhost(cmp.Or(entry.text("vhost"), f.home)) }

// narrowTo keeps the vhost of that name, or else the only one with any topology, which it renames.
func (f *file) narrowTo(name string) error {
	var used []*vhost
	var names []string
	for _, v := range sortedValues(f.vhosts) {
		if v.name != name && len(v.exchanges)+len(v.queues)+len(v.bindings)+len(v.schedules)+len(v.leftOut) > 0 {
			used, names = append(used, v), append(names, strconv.Quote(v.name))
		}
	}
	chosen := f.vhosts[name]
	switch {
	case chosen != nil:
		for _, other := range used {
			f.warnings.add(about("vhost", other.name, ""), "left out, since only vhost %q was asked for", name)
		}
	case len(used) > 1:
		return model.Invalid("vhost", "The file holds the vhosts %s, but no %q. Name one of them, or import the whole file.",
			firstFew(names, ", "), name)
	case len(used) == 1:
		chosen = used[0]
	case len(f.vhosts) == 1:
		chosen = sortedValues(f.vhosts)[0]
	default:
		chosen = newVhost(name)
	}
	f.warnings, f.unsupported = f.warnings.moved(chosen.name, name), f.unsupported.moved(chosen.name, name)
	chosen.name = name
	f.vhosts = map[string]*vhost{name: chosen}
	return nil
}

// check tells whether the model allows something. What it refuses is unsupported rather than invalid:
// RabbitMQ allows more in names.
func (f *file) check(s subject, err error) bool {
	if err != nil {
		f.unsupported.add(s, "%s", trimStop(err))
	}
	return err == nil
}

func (f *file) warnOfUnread(o object, s subject) {
	for _, key := range o.unread() {
		f.warnings.add(s, "%q means nothing here, and is ignored", key)
	}
}
