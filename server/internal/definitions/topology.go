package definitions

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage/model"
)

const queue = "queue"

// Arguments for the settings that RabbitMQ lacks. It stores unknown arguments and ignores them.
const (
	leaseArgument      = "x-warren-lease-ms"
	backoffArgument    = "x-warren-retry-backoff"
	deliveriesArgument = "x-warren-max-deliveries"
	perKeyArgument     = "x-warren-max-unacked-per-key"
	pausedArgument     = "x-warren-paused"
	unackedArgument    = "x-warren-max-unacked"
	rateArgument       = "x-warren-rate-limit"
	retainArgument     = "x-warren-retain-ms"
)

func (f *file) readExchange(entry object) {
	v := f.vhostOf(entry)
	e := model.Exchange{
		Name:       entry.requiredText("name"),
		Type:       cmp.Or(entry.text("type"), "direct"),
		Durable:    entry.flag("durable", true),
		AutoDelete: entry.flag("auto_delete", false),
		Internal:   entry.flag("internal", false),
	}
	s := about(exchange, e.Name, v.name)
	if e.Name == "" || model.IsReserved(e.Name) {
		f.warnings.add(s, "left out, since the default and amq. exchanges are the broker's own")
		return
	}
	arguments := entry.object("arguments")
	alternate := cmp.Or(arguments.optionalText("alternate-exchange"), f.policyFor(v.policies, exchange, e.Name, s).alternate)
	e.Alternate = model.Or(alternate, "")
	if !f.check(s, e.Check()) {
		v.leftOut[end{exchange, e.Name}] = true
		return
	}
	f.warnOfUnread(arguments, s)
	f.warnOfUnread(entry, s)
	v.exchanges.add(entry, e.Name, wantedExchange{e, alternate != nil})
}

func (f *file) readQueue(entry object) {
	v, name := f.vhostOf(entry), entry.requiredText("name")
	if model.IsReserved(name) {
		// Its client stays behind, so it would fill up with nobody to read it.
		f.warnings.add(about(queue, name, v.name), "left out with its bindings, since RabbitMQ named it for one client")
		v.leftOut[end{queue, name}] = true
		return
	}
	f.addQueue(entry, v, name)
}

// readGeneratedQueue reads a queue that Warren named.
func (f *file) readGeneratedQueue(entry object) {
	v, name := f.vhostOf(entry), entry.requiredText("name")
	if !strings.HasPrefix(name, model.GeneratedPrefix) {
		entry.fail("name", "must begin with %s", model.GeneratedPrefix)
	}
	f.addQueue(entry, v, name)
}

func (f *file) addQueue(entry object, v *vhost, name string) {
	s := about(queue, name, v.name)
	durable, autoDelete := entry.flag("durable", true), entry.flag("auto_delete", false)
	arguments := entry.object("arguments")
	stated := cmp.Or(arguments.text("x-queue-type"), entry.text("type"))
	if stated == "" && durable && !autoDelete {
		stated = v.defaultQueueType
	}
	kind, err := queueKind(stated)
	if arguments.flag("x-message-deduplication", false) {
		err = model.Errorf(model.Unsupported, "x-message-deduplication needs a plugin; Warren's publishers send a dedup_key instead")
	}
	var wanted wantedQueue
	if err == nil {
		wanted = f.readSettings(arguments, f.policyRules(v, kind, name, s), kind, s)
		wanted.Name, wanted.Durable, wanted.AutoDelete = name, &durable, &autoDelete
		err = cmp.Or(model.CheckName("its name", name), wanted.Check())
	}
	if !f.check(s, err) {
		v.leftOut[end{queue, name}] = true
		return
	}
	f.warnOfUnread(arguments, s)
	f.warnOfUnread(entry, s)
	v.queues.add(entry, name, wanted)
}

func queueKind(queueType string) (string, error) {
	switch queueType {
	case classic, "rabbit_classic_queue", "undefined", "":
		return classic, nil
	case quorum, "rabbit_quorum_queue":
		return quorum, nil
	case "stream", "rabbit_stream_queue":
		return "", model.Errorf(model.Unsupported, "it is a stream, and Warren's queues give each message to only one consumer")
	}
	return "", model.Errorf(model.Unsupported, "Warren has no queue type %q", queueType)
}

func (f *file) policyRules(v *vhost, kind, name string, s subject) rules {
	return f.policyFor(v.operatorPolicies, kind, name, s).rules.over(f.policyFor(v.policies, kind, name, s).rules)
}

func (f *file) readSettings(arguments object, fromPolicies rules, kind string, s subject) wantedQueue {
	r := readRules(arguments, "x-").over(fromPolicies)
	if kind == quorum {
		r.overflow = cmp.Or(fromPolicies.overflow, r.overflow)
		if r.deliveryLimit == nil {
			f.warnings.add(s, "RabbitMQ 4 ends a quorum queue's message after 21 deliveries by default; here it has no limit until you set max_deliveries")
		}
	}
	settings := f.settings(r, s)
	settings.SingleActiveConsumer = new(arguments.flag("x-single-active-consumer", false))
	if priority := model.Or(arguments.integer("x-max-priority", 0, math.MaxInt64), 0); priority > 0 {
		settings.MaxPriority = new(int(min(priority, model.MaxPriority)))
		if priority > model.MaxPriority {
			f.warnings.add(s, "x-max-priority is lowered to %d, so higher priorities count as that", model.MaxPriority)
		}
	}

	settings.LeaseMs = cmp.Or(arguments.integer(leaseArgument, model.MinLeaseMs, model.MaxLeaseMs), settings.LeaseMs)
	if deliveries := arguments.integer(deliveriesArgument, 1, math.MaxInt32); deliveries != nil {
		settings.MaxDeliveries = new(int(*deliveries))
	}
	settings.MaxUnackedPerKey, settings.MaxUnacked = arguments.integer(perKeyArgument, 1, math.MaxInt32), arguments.integer(unackedArgument, 1, math.MaxInt32)
	settings.RetainMs = arguments.integer(retainArgument, 1, model.MaxDurationMs)
	settings.Paused = arguments.optionalFlag(pausedArgument)
	settings.RetryBackoff = readNumbers(arguments, backoffArgument, "initial_ms, multiplier and max_ms", func(o object) model.QueueSettings {
		return model.QueueSettings{RetryBackoff: &model.Backoff{InitialMs: model.Or(o.whole("initial_ms"), 0), Multiplier: o.factor("multiplier"), MaxMs: o.whole("max_ms")}}
	}).RetryBackoff
	settings.RateLimit = readNumbers(arguments, rateArgument, "messages, per_ms and burst", func(o object) model.QueueSettings {
		return model.QueueSettings{RateLimit: &model.RateLimit{Messages: model.Or(o.whole("messages"), 0), PerMs: model.Or(o.whole("per_ms"), 0), Burst: o.whole("burst")}}
	}).RateLimit
	return wantedQueue{
		QueueDefinition:    model.QueueDefinition{QueueSettings: settings.Normalized()},
		impliesOverflow:    r.overflow == nil && settings.Overflow != nil,
		liftsDeliveryLimit: r.deliveryLimit != nil && settings.MaxDeliveries == nil,
	}
}

// readNumbers reads an argument that is an object of numbers, if it is stated, into settings that hold nothing else.
func readNumbers(arguments object, name, keys string, read func(object) model.QueueSettings) model.QueueSettings {
	value := arguments.take(name)
	if value == nil {
		return model.QueueSettings{}
	}
	numbers := arguments.document.object(arguments.pointer.AppendToken(name), value)
	alone := read(numbers)
	if unknown := numbers.unread(); len(unknown) > 0 {
		arguments.fail(name, "has the unknown key %.60q. Its keys are %s", unknown[0], keys)
	} else if err := alone.Check(); err != nil {
		arguments.fail(name, "is out of range: %s", trimStop(err))
	}
	return alone
}

func (f *file) readBinding(entry object) {
	v := f.vhostOf(entry)
	b := model.Binding{
		Source:      cmp.Or(entry.requiredText("source"), model.DefaultExchange),
		Destination: entry.requiredText("destination"),
		ToExchange:  model.Or(entry.choice("destination_type", queue, exchange), queue) == exchange,
		RoutingKey:  entry.text("routing_key"),
	}
	arguments := entry.take("arguments")
	if isEmpty(arguments) {
		arguments = nil
	}
	canonical, err := routing.CanonicalArguments(arguments)
	if err != nil {
		entry.fail("arguments", "%s", strings.TrimPrefix(err.Error(), "arguments "))
	}
	b.Arguments = string(canonical)
	entry.drop("properties_key")

	s := aboutBinding(b, v.name)
	switch {
	case b.Source == model.DefaultExchange && !b.ToExchange && b.RoutingKey == b.Destination:
		// Every queue has this binding.
	case b.Source == model.DefaultExchange || b.ToExchange && cmp.Or(b.Destination, model.DefaultExchange) == model.DefaultExchange:
		f.warnings.add(s, "left out, since the default exchange takes no bindings")
	case v.leftOut[end{exchange, b.Source}] || v.leftOut[destinationOf(b)]:
		f.lose(b, about(exchange, b.Source, v.name), about(destinationOf(b).kind, b.Destination, v.name))
	case model.CheckName("name", v.name) != nil:
		f.lose(b, about("vhost", v.name, ""))
	case strings.HasPrefix(b.Source, "amq.rabbitmq."):
		f.unsupported.add(s, "Warren publishes no traces, logs or events")
	case f.check(s, b.Check()):
		f.warnOfUnread(entry, s)
		v.bindings.add(entry, b.ID(), b)
	}
}

func destinationOf(b model.Binding) end {
	if b.ToExchange {
		return end{exchange, b.Destination}
	}
	return end{queue, b.Destination}
}

func aboutBinding(b model.Binding, vhost string) subject {
	return subject{fmt.Sprintf("binding from %q to %s %q with key %q", b.Source, destinationOf(b).kind, b.Destination, b.RoutingKey), vhost}
}
